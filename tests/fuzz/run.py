"""Fuzz the decoders with atheris. Each target's corpus, log and findings are kept in build/fuzz/TARGET."""

import argparse
import importlib.util
import logging
import re
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
BUILD = TESTS.parent / "build" / "fuzz"
HANG_SECONDS = 20


def load_targets():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(TESTS))
    logging.disable()  # the readers warn of each line that they skip
    return importlib.import_module("fuzz.targets").TARGETS


def fuzz_here(name, seconds):
    """libFuzzer ends the process when it is done, so each target needs one of its own."""
    import atheris

    ours = [f"asconlink_{part}" for part in ("common", "node", "gateway", "broker")]
    with atheris.instrument_imports(include=ours):
        target = load_targets()[name]
        # Otherwise imported on first use, too late to be instrumented.
        for reader in ("csv", "nmea", "gpx", "jsonl", "rtl_433", "gpsd", "owntracks"):
            importlib.import_module(f"asconlink_node.sources.formats.{reader}")
    corpus = BUILD / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-timeout={HANG_SECONDS}", f"-artifact_prefix={BUILD / name}/"]
    atheris.Setup([sys.argv[0], str(corpus), "-print_final_stats=1", *options], lambda data: target.run(data))
    atheris.Fuzz()


def fuzz_in_child(name, seconds):
    """Return True if nothing was found."""
    log = BUILD / name / "log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        command = [sys.executable, __file__, "--child", f"--seconds={seconds}", name]
        status = subprocess.run(command, stdout=output, stderr=output).returncode
    text = log.read_text(errors="replace")
    tried = re.search(r"number_of_executed_units: (\d+)", text)
    print(f"{name}: {tried[1] if tried else 0} inputs, {f'FAILED, see {log}' if status else 'ok'}", flush=True)
    if saved := re.search(r"Test unit written to (.+)", text):
        print(f"  input: {Path(saved[1]).read_bytes()!r}\n  repeat it with: {name} --replay {saved[1]}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="TARGET", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=10, help="for each target (default: %(default)s)")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input, which needs no atheris")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.seconds < 1:  # to libFuzzer, 0 means for ever
        parser.error("--seconds must be at least 1")
    if arguments.child:
        fuzz_here(arguments.names[0], arguments.seconds)

    targets = load_targets()
    if unknown := set(arguments.names) - targets.keys():
        parser.error(f"no target {min(unknown)!r}; choose from {', '.join(targets)}")
    if arguments.replay:
        if len(arguments.names) != 1:
            parser.error("--replay needs one target")
        print("accepted" if targets[arguments.names[0]].run(arguments.replay.read_bytes()) else "refused")
        return 0
    if not importlib.util.find_spec("atheris"):
        parser.error("atheris is not installed")
    failed = [name for name in arguments.names or targets if not fuzz_in_child(name, arguments.seconds)]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
