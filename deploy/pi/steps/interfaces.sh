# A Pi's I2C bus and UART. The boot partition changes only on request, since other hardware may be on those pins.
boot_folder=/boot/firmware
model_file=/sys/firmware/devicetree/base/model
reboot_mark=/run/asconlink-node.reboot

# put_lines TARGET LINE...
put_lines() {
    target=$1
    shift
    lines=$(mktemp)
    printf '%s\n' "$@" >"$lines"
    put "$lines" "$target" root 644
    rm "$lines"
}

# /dev/i2c-N needs a module that no overlay loads. On plain Debian, it would also belong to root alone.
provide_i2c_devices() {
    changes=$(
        put_lines "/etc/modules-load.d/asconlink.conf" i2c-dev
        put_lines "/etc/udev/rules.d/60-asconlink-i2c.rules" 'SUBSYSTEM=="i2c-dev", GROUP="i2c", MODE="0660"'
    )
    [ -n "$changes" ] || return 0
    echo "$changes"
    [ -d /run/systemd/system ] || return 0 # an image that is being made
    ! systemd-detect-virt --container --quiet || return 0 # the kernel is the host's
    { udevadm control --reload && modprobe i2c-dev && udevadm trigger --subsystem-match=i2c-dev; } 2>/dev/null ||
        echo "note: the module i2c-dev cannot be loaded now, and is tried again at the next boot" >&2
}

require_boot_files() {
    [ -f "$boot_folder/config.txt" ] ||
        refuse "there is no $boot_folder/config.txt" "--i2c and --uart are for a Raspberry Pi with its boot partition mounted"
}

# edit_boot_file NAME COMMAND...: passes the file through the command. FAT has no owners or modes, so `put` cannot.
edit_boot_file() {
    file=$boot_folder/$1
    shift
    { "$@" <"$file" >"$file.draft" && sync "$file.draft"; } 2>/dev/null || {
        rm -f "$file.draft"
        fail "cannot write $file" "check the free space"
    }
    if cmp -s "$file.draft" "$file"; then
        rm "$file.draft"
        return
    fi
    touch "$reboot_mark"
    mv -T "$file.draft" "$file"
    sync "$boot_folder"
    echo "wrote $file"
}

# with_setting NAME VALUE: appends it under [all], unless the last word on NAME is that already, and for all models.
with_setting() {
    awk -v name="$1=" -v wanted="$1=$2" '
        { print; sub(/[ \t\r]+$/, "") }
        /^\[/ { filtered = $0 != "[all]" }
        index($0, name) == 1 { done = $0 == wanted && (done || !filtered) }
        END { if (!done) print (filtered ? "[all]\n" : "") wanted }'
}

note_reboot() {
    [ ! -e "$reboot_mark" ] || echo "note: reboot, so that the changes in $boot_folder take effect" >&2
}

enable_i2c() {
    edit_boot_file config.txt with_setting dtparam=i2c_arm on
}

enable_uart() {
    if grep -qsaE '^Raspberry Pi (5|500|Compute Module 5)\b' "$model_file"; then
        edit_boot_file config.txt with_setting dtparam=uart0 on
        consoles=ttyAMA0 # serial0 is its debug connector, where a console does no harm
    else
        edit_boot_file config.txt with_setting enable_uart 1
        consoles='serial0|ttyAMA0|ttyS0'
    fi
    [ ! -f "$boot_folder/cmdline.txt" ] ||
        edit_boot_file cmdline.txt sed -E ":again; s/(^| )console=($consoles)(,[0-9a-z]*)?( |\r?\$)/\1/; t again"
}
