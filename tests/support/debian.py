"""A minimal Debian of the host's release, for containers and chroots. Building it needs root."""

import platform
import subprocess
from pathlib import Path

from support.cache import kept

# Packages install faster without their manuals, and without waiting for the disk.
_DPKG_OPTIONS = ("force-unsafe-io", "path-exclude=/usr/share/doc/*", "path-exclude=/usr/share/locale/*")


def base_tarball() -> Path:
    """Its root file system, with apt set to the host's mirror. It is kept between runs."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]

    def fill(folder):
        options = [*(f"--dpkgopt={o}" for o in _DPKG_OPTIONS), *(f"--aptopt={o}" for o in _proxy_settings())]
        mmdebstrap("--variant=minbase", *options, release, folder / "root.tar", _source(release))

    return kept(f"debian-{release}", fill) / "root.tar"


def mmdebstrap(*arguments):
    """It mounts the host's /dev and /sys in its target. If it is killed, no such mount may stay behind."""
    _output("unshare", "--mount", "mmdebstrap", *arguments)


def _source(release):
    wanted = (f"Release: {release}", "Component: main")
    mirrors = _output("apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)", *wanted).split()
    assert mirrors, f"apt knows no mirror of {release}"
    return f"deb {mirrors[0]} {release} main"


def _proxy_settings():
    return _output("apt-config", "dump", "Acquire::http::Proxy", "Acquire::https::Proxy").splitlines()


def _output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
