import subprocess
import sys

from asconlink_common.errors import unknown
from support import refusal


def test_the_hint_for_a_wrong_source_option_has_every_option(tmp_path):
    (tmp_path / "log.csv").write_text("time,temperature\n2024-01-01,1\n")
    line = refusal("read", f"{tmp_path}/log.csv,zzz=1")
    assert ", timezone, " in line
    assert line.endswith(", wind_speed_unit)")


def test_a_hint_says_how_many_choices_it_leaves_out():
    nodes = [f"pi-{n:03}" for n in range(250)]
    assert unknown("node", "van", nodes[:100]).hint.endswith("pi-098, pi-099")
    assert unknown("node", "van", nodes).hint.endswith("pi-098, pi-099 and 150 more")


def test_psycopg_with_neither_its_binary_part_nor_libpq_is_told_from_a_missing_extra(tmp_path):
    def error(*absent):
        program = (
            f"import ctypes.util, sys, asconlink.cli; sys.modules.update(dict.fromkeys({absent}));"
            "ctypes.util.find_library = lambda name: None; asconlink.cli.main()"
        )
        command = [sys.executable, "-P", "-c", program, "init", "site", f"--postgres=host={tmp_path}"]
        return subprocess.run(command, cwd=tmp_path, env={"PATH": ""}, capture_output=True, text=True).stderr

    assert error("psycopg_binary") == (
        "error: a site in PostgreSQL needs PostgreSQL's client library, libpq (hint: run apt install libpq5)\n"
    )
    assert "install the extra postgres" in error("psycopg")
