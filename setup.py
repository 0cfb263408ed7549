import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py


class BuildForExperiments(build_py):
    """An installed package has no clone, so it gets what the experiments would take from one."""

    def run(self):
        super().run()
        if not self.editable_mode:
            self._copy_libascon()
            self._note_commit()

    def _copy_libascon(self):
        copy = Path(self.build_lib, "asconlink_bench", "experiments", "leakage", "libascon")
        shutil.rmtree(copy, ignore_errors=True)
        for part in ("include", "src"):
            shutil.copytree(Path("common/libascon", part), copy / part)

    def _note_commit(self):
        describe = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            commit = subprocess.check_output(describe, stderr=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError):
            return
        Path(self.build_lib, "asconlink_bench", "commit.txt").write_bytes(commit)


def library(*patterns):
    return [str(path) for pattern in patterns for path in sorted(Path("common/libascon").glob(pattern))]


setup(
    cmdclass={"build_py": BuildForExperiments},
    cffi_modules=["common/build_libascon.py:ffi"],
    ext_modules=[
        Extension(
            "asconlink_gateway.link._fast_decode",
            ["gateway/asconlink_gateway/link/_fast_decode.c"],
            depends=[f"gateway/asconlink_gateway/link/_fast_decode_{part}.h" for part in ("cbor", "json")],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_gateway.link._fast_status",
            ["gateway/asconlink_gateway/link/_fast_status.c"],
            depends=["gateway/asconlink_gateway/link/_fast_decode_cbor.h"],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_gateway.monitoring._counts",
            ["gateway/asconlink_gateway/monitoring/_counts.c"],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_gateway.monitoring._steady",
            ["gateway/asconlink_gateway/monitoring/_steady.c"],
            depends=["gateway/asconlink_gateway/link/_fast_decode_cbor.h"],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_gateway.store.blocks._loops",
            ["gateway/asconlink_gateway/store/blocks/_loops.c"],
            depends=[f"gateway/asconlink_gateway/store/blocks/_loops_{part}.h" for part in ("rows", "shapes")],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_gateway.store.blocks._points",
            ["gateway/asconlink_gateway/store/blocks/_points.c"],
            depends=["gateway/asconlink_gateway/link/_fast_decode_cbor.h"],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_common.ciphers._alternatives",
            ["common/binding/alternatives.c", *library("src/alternatives/*.c", "src/cpu.c", "src/permutation_arm.c")],
            depends=["common/binding/call.h", *library("**/*.h")],
            include_dirs=library("include", "src"),
            extra_compile_args=["-std=c11", "-O3", "-g0", "-fvisibility=hidden"],
            py_limited_api=True,
        ),
        Extension(
            "asconlink_common.ciphers._masked",
            ["common/binding/masked.c", *library("src/masked/*.c", "src/permutation_arm.c")],
            depends=["common/binding/limited.h", *library("**/*.h")],
            include_dirs=library("include"),
            extra_compile_args=["-std=c11", "-O2", "-g0", "-fvisibility=hidden"],
            py_limited_api=True,
        ),
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
