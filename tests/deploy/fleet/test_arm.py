"""The cross-built wheels, in real nodes under qemu, with Debian's Python and libraries for ARM."""

import re
import sys
import zipfile

import pytest

from asconlink_deploy.site.enrolment import enroll
from deploy.fleet.systems import foreign_python
from deploy.fleet.tools import EVERY_PLATFORM, run
from support import exported, numbered_file, numbers

pytestmark = pytest.mark.timeout(900)

BOARDS = [("armv6l", "armhf", "cortex-a7"), ("armv7l", "armhf", "cortex-a7"), ("aarch64", "arm64", "cortex-a53")]
PLATFORMS = [(release, *board) for release in ("bookworm", "trixie") for board in BOARDS]
ZERO = ("bookworm", "armv6l", "armel", "arm1176")
_ELF_FLAGS, _HARD_FLOAT = 37, 0x04  # a byte of the header, and its bit
SEAL_WITH_EACH = """
from asconlink_common.ciphers import SUITES
for suite in SUITES.values():
    print(suite(bytes(range(suite.key_size))).encrypt(bytes(suite.nonce_size), bytes(range(99)), b"ad").hex())
"""


def library(kit, wheel, architecture, folder):
    """What the installer unpacks on this architecture, but with this wheel."""
    run("tar", "-xf", kit, "-C", folder)
    own = folder / "kit/wheels" / architecture.replace("armel", "armhf")
    for path in (*folder.glob("kit/wheels/all/*"), *own.glob("cbor2-*"), wheel):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder / "lib")
    # Debian's only Python that runs on an ARMv6 is soft-float, and its loader refuses a library that is marked
    # hard-float. A node passes no float to ours, so the marks can go and every instruction stay.
    for path in folder.glob("lib/asconlink*/**/*.so") if architecture == "armel" else ():
        content = bytearray(path.read_bytes().replace(b"ld-linux-armhf.so.3", b"ld-linux.so.3".ljust(19, b"\0")))
        content[_ELF_FLAGS] &= ~_HARD_FLOAT
        path.write_bytes(content)
    return folder / "lib"


def emulated(release, architecture, processor, lib, *arguments, **options):
    root = foreign_python(release, architecture)
    qemu = ["qemu-aarch64" if architecture == "arm64" else "qemu-arm", "-cpu", processor, "-L", root]
    environment = {"PYTHONPATH": str(lib), "PYTHONHOME": str(root / "usr"), "PATH": "/usr/bin"}
    return run(*qemu, root / "usr/bin/python3", "-Ps", *arguments, env=environment, cwd=lib, **options)


@pytest.mark.parametrize(
    ("release", "target", "architecture", "processor"), [*PLATFORMS, ZERO] if EVERY_PLATFORM else PLATFORMS[:1]
)
def test_an_arm_node_delivers_to_this_gateway(release, target, architecture, processor, kit, wheel, lab, tmp_path):
    lib = library(kit, wheel(target), architecture, tmp_path)
    enroll(lab.site, ["pi"])
    (station := tmp_path / "station.csv").write_text("time,temperature_c\n2040-01-01T00:00:00Z,-3.25\n")
    sources = ["--source", numbered_file(tmp_path / "numbers.jsonl", 300), "--source", station]
    node = ["node", lab.site.bundle_file("pi"), "--state", tmp_path / "state", *sources, "--until-done"]
    emulated(release, architecture, processor, lib, "-m", "asconlink", *node)
    assert numbers(exported(lab.site.folder, "--kind=custom")) == list(range(300))
    (weather,) = exported(lab.site.folder, "--kind=weather")
    assert (weather["time"][:10], weather["temperature_c"]) == ("2040-01-01", -3.25)
    assert lab.metrics().total("asconlink_node_resident_memory_bytes", node="pi") > 0
    assert emulated(release, architecture, processor, lib, "-c", SEAL_WITH_EACH).stdout == (
        run(sys.executable, "-Pc", SEAL_WITH_EACH).stdout
    )


def test_the_armv6_wheel_is_hard_float_and_holds_no_later_instruction(wheel, tmp_path):
    """The linker records the highest architecture of all that went into a file."""
    with zipfile.ZipFile(wheel("armv6l")) as archive:
        libraries = [archive.extract(name, tmp_path) for name in archive.namelist() if name.endswith(".so")]
    assert wheel("armv6l").name.endswith("-cp311-abi3-linux_armv6l.whl")
    assert len(libraries) == 9
    for path in libraries:
        tags = dict(re.findall(r"Tag_(\w+): (.*)", run("readelf", "-A", path).stdout))
        assert (tags["CPU_arch"], tags["FP_arch"], tags["ABI_VFP_args"]) == ("v6", "VFPv2", "VFP registers")
        assert tags.get("THUMB_ISA_use") != "Thumb-2" and "Advanced_SIMD_arch" not in tags


if EVERY_PLATFORM:

    def test_the_emulated_zero_would_notice_armv7_code(kit, wheel, tmp_path):
        lib = library(kit, wheel("armv7l"), "armel", tmp_path)
        load = (lib, "-c", "import asconlink.aead")
        emulated("bookworm", "armel", "cortex-a7", *load)
        assert emulated("bookworm", "armel", "arm1176", *load, status=None, errors="replace").returncode != 0
