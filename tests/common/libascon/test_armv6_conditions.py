"""Constant time on a Pi Zero's core, where Valgrind does not run and any instruction can be conditional."""

import random
import re

import pytest

from support import oracles
from support.libascon import PROGRAMS, Build, run
from support.vectors import Case

pytestmark = pytest.mark.system("cross compilers", "qemu")
ALWAYS = 14


def holds(condition, flags):
    """Or does not: an odd condition is the opposite of the even one before it."""
    n, z, c, v = (flags >> bit & 1 for bit in (3, 2, 1, 0))
    return bool([z, c, n, v, c and not z, n == v, n == v and not z][condition // 2])


def conditional_instructions(program, objects):
    """The condition of each, by address, in the functions of these objects."""
    ours = set(re.findall(r" [tT] (\S+)", run("arm-linux-gnueabi-nm", *objects).decode()))
    found = {}
    for function in run("arm-linux-gnueabi-objdump", "-d", program).decode().split("\n\n"):
        if (name := re.match(r"\w+ <(.*)>:", function)) and name[1] in ours:
            for address, condition in re.findall(r"(\w+):\t(\w)\w{7} \t\w", function):
                if int(condition, 16) < ALWAYS:
                    found[int(address, 16)] = int(condition, 16)
    return found


def decisions(program, conditions, seed):
    """Which way each goes, in sealing, opening and hashing messages whose sizes are the same for every seed."""
    rng, cases = random.Random(seed), []
    for name, (key_size, tag_size, _) in oracles.CIPHERS.items():
        sizes = {"Key": key_size, "Nonce": 16, "AD": 19, "PT": 27}
        cases.append(Case(name, {field: rng.randbytes(size) for field, size in sizes.items()}, 27 + tag_size))
    for name, size in [("hash", 32), ("hash256", 32), ("drygascon128-hash", 32), ("drygascon256-hash", 64)]:
        cases.append(Case(name, {"Msg": rng.randbytes(37)}, size))

    # qemu 8.1 renamed the option.
    step = "-one-insn-per-tb" if b"one-insn-per-tb" in run("qemu-arm", "-h") else "-singlestep"
    log, only = program.with_name("log"), ",".join(f"{address:#x}+4" for address in conditions)
    tracing = [step, "-d", "cpu,nochain", "-dfilter", only, "-D", log]
    run("qemu-arm", "-cpu", "arm1176", *tracing, program, input=b"".join(case.request() for case in cases))
    states = [(int(pc, 16), int(flags, 16)) for pc, flags in re.findall(r"R15=(\w+)\nPSR=(\w)", log.read_text())]
    return [(pc, holds(conditions[pc], flags)) for pc, flags in states]


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_no_condition_depends_on_a_secret(level, tmp_path):
    build = Build("arm-linux-gnueabi-gcc", f"-static -march=armv6 -marm {level}")
    objects = build.objects(tmp_path)
    program = build.link(tmp_path / "answer", PROGRAMS / "answer.c", *objects)
    conditions = conditional_instructions(program, objects)
    first, second = (decisions(program, conditions, seed) for seed in (1, 2))
    assert len(first) > 5000
    assert len(first) == len(second)
    assert {hex(one[0]) for one, other in zip(first, second, strict=True) if one != other} == set()
