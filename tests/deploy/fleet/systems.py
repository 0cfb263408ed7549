"""Debian's root file systems, which stand in for Raspberry Pi OS. They are kept between runs."""

import hashlib
import platform
import shutil
from pathlib import Path

from deploy.fleet.tools import run
from support.cache import kept
from support.debian import base_tarball, mmdebstrap

HOST_RELEASE = platform.freedesktop_os_release()["VERSION_CODENAME"]
_RECIPE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]

# What the installer asks for is left to it. It finds that in a repository on the disk, since it has no network.
_PREPARE = """
export DEBIAN_FRONTEND=noninteractive
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
apt-get update -qq
apt-get install -qq --no-install-recommends systemd systemd-sysv python3 openssh-server sudo
rm -f /usr/sbin/policy-rc.d /etc/ssh/ssh_host_* /var/cache/apt/archives/*.deb
: >/etc/machine-id
echo "127.0.0.1 localhost pi" >/etc/hosts && echo pi >/etc/hostname
systemctl disable ssh
useradd --create-home pi && usermod --password '*' pi && echo 'pi ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/pi
mkdir -p /boot/firmware /srv/packages && cd /srv/packages
apt-get install -qq --no-install-recommends --download-only python3-cffi python3-cryptography python3-psutil \
    libpq5 mosquitto
mv /var/cache/apt/archives/*.deb .
for file in *.deb; do
    dpkg-deb --field $file
    printf 'Filename: ./%s\\nSize: %s\\nSHA256: %.64s\\n\\n' $file $(stat -c %s $file) "$(sha256sum $file)"
done | sed '/^Filename/s/%/%25/g' >Packages
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/* /var/cache/apt/*.bin
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
"""


def bootable(release):
    """Like a stock image: systemd, Python, an SSH server and a user with sudo, and no compiler."""

    def fill(root):
        if release == HOST_RELEASE:
            run("tar", "-xf", base_tarball(), "-C", root)
        else:
            mmdebstrap("--variant=minbase", "--dpkgopt=force-unsafe-io", release, root)
        (root / "etc/resolv.conf").unlink(missing_ok=True)  # a link would lead the copy to the host's own
        shutil.copy("/etc/resolv.conf", root / "etc/resolv.conf")
        enter = 'mount -t proc proc "$0/proc" && exec env -i PATH=/usr/sbin:/usr/bin chroot "$0" sh -ec "$1"'
        run("unshare", "--mount", "--pid", "--ipc", "--uts", "--kill-child", "sh", "-c", enter, root, _PREPARE)

    return _kept(release, fill)


def foreign_python(release, architecture):
    """The packages that a node takes from apt, unpacked for qemu."""
    options = ["--variant=extract", "--mode=chrootless", "--skip=check/qemu", f"--architectures={architecture}"]
    packages = "--include=python3,python3-cffi,python3-cryptography,python3-psutil,libgcc-s1"

    def fill(root):
        mmdebstrap(*options, packages, release, root)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")

    return _kept(f"{release}-{architecture}", fill)


def _kept(name, fill):
    return kept(f"fleet-{name}-{_RECIPE}", fill)
