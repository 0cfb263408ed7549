# shellcheck shell=sh
# For the install scripts: name programs with `need`, then call `install_missing`. That needs root only if one is missing.
# No service that this installs is started or enabled, and the services that were there stay as they are.
PATH=$PATH:/usr/sbin
missing=

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || missing="$missing $2"
}

# install_missing PURPOSE
install_missing() {
    [ -n "$missing" ] || return 0
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    if ! command -v apt-get >/dev/null || ! command -v "${sudo:-env}" >/dev/null; then
        echo "error: missing for $1:$missing (hint: install them as root, then run this again)" >&2
        exit 1
    fi
    echo "Missing for $1:$missing" >&2
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    plan=$(apt-get install --simulate --no-remove --no-install-recommends $missing)
    echo "apt will install or upgrade: $(echo "$plan" | awk '$1 == "Inst" { print $2 }' | xargs)" | fold -s >&2
    if [ -t 0 ]; then
        printf 'Go on? [y/N] ' >&2
        read -r answer
        case $answer in [yY]*) ;; *) exit 1 ;; esac
    fi

    # Packages start their services through these two programs, so they get stand-ins that do nothing. Unlike
    # /usr/sbin/policy-rc.d, that replaces no file of the user's and does not affect another run of apt.
    stand_ins=$(mktemp -d)
    ln -s /bin/true "$stand_ins/invoke-rc.d"
    ln -s /bin/true "$stand_ins/deb-systemd-invoke"
    before=$(known_packages)
    trap 'rm -r "$stand_ins"; disable_new_services' EXIT
    trap 'exit 1' HUP INT TERM
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get install -y -qq --no-remove \
        --no-install-recommends -o "DPkg::Path=$stand_ins:/usr/sbin:/usr/bin:/sbin:/bin" $missing >/dev/null
}

known_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${binary:Package}\n' |
        awk '$1 != "not-installed" && $1 != "config-files" { print $2 }'
}

# systemd itself comes along only where the host has none, and its own units are left alone.
disable_new_services() {
    echo "Disabling the services of the new packages" >&2
    known_packages | grep -vxF -e "$before" -e systemd | xargs -r dpkg-query --listfiles | while read -r file; do
        name=${file##*/}
        case ${file#/usr} in
        /lib/systemd/*/*/* | *@.*) ;; # not a unit, or only a template for units
        /lib/systemd/system/*.*) [ -d "$file" ] || disable_unit "$name" ;;
        /lib/systemd/user/*.*) [ -d "$file" ] || disable_unit --global "$name" ;;
        /etc/init.d/*) $sudo update-rc.d "$name" disable ;;
        /lib/postgresql/*/bin/initdb)
            # Its new cluster would start with postgresql.service, which the user may have had before.
            start=/etc/postgresql/$(echo "$file" | cut -d/ -f5)/main/start.conf
            [ ! -e "$start" ] || $sudo sed -i 's/^auto$/manual/' "$start"
            ;;
        esac || echo "warning: could not disable $name" >&2
    done
}

disable_unit() {
    ! command -v systemctl >/dev/null || $sudo systemctl --quiet --root=/ disable "$@"
}
