import gzip
import hashlib
import io
import os
import pty
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.readings import Reading
from asconlink_node.sources.formats import open_file
from asconlink_node.sources.formats.jsonl import JsonlSource
from asconlink_node.sources.formats.origin import MAX_LINE_BYTES, Line, split_lines
from asconlink_node.sources.formats.reader import Row
from asconlink_node.sources.formats.report import Report
from asconlink_node.sources.spec import SourceSpec, parse_spec

RMC = b"$GPRMC,120000,A,3330.000,S,07015.000,W,,,190624,,"
COMMAND = [sys.executable, "-c", "from asconlink.cli import main; main()", "read"]


def zipped(member):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member, "")
    return buffer.getvalue()


def test_record_ids_never_change(source_of):
    (sample,) = source_of('\n{"a": 1}\r\n').samples()
    assert sample.record_id == 0x20514DD7CB23F515


@pytest.mark.parametrize(
    ("content", "name", "number", "raw"),
    [
        (b"\xef\xbb\xbf{} \n", "jsonl", 1, b"{} "),
        (b"title\r\ntemp (\xb0C)\r\n\r\n 20\r\n", "csv", 4, b" 20"),
        ("temp (°C),note\n20,ü\n".encode("utf-16"), "csv", 2, "20,ü".encode()),
        (b"lat,lon\n1,2", "csv", 2**63 + 2, b"1,2"),
        (b"# log\n12:00 " + RMC + b"\n", "nmea", 2, RMC),
        (b'<gpx>\n\n<trkpt lon="2.0" lat="1"><time>2024-06-19</time></trkpt></gpx>', "gpx", 1, b"1,2.0,2024-06-19"),
    ],
)
def test_each_type_is_told_from_content_and_has_its_row_number_and_raw_bytes(source_of, content, name, number, raw):
    source = source_of(content)
    digest = hashlib.sha256(b"\0\3log" + number.to_bytes(8, "big") + raw).digest()
    assert (source.name, source.nature) == (name, "file")
    assert [sample.record_id for sample in source.samples()] == [int.from_bytes(digest[:8], "big")]


def test_ids_outlast_growth_and_options(source_of):
    before = [sample.record_id for sample in source_of("temp\n20\n20").samples()]
    after = [sample.record_id for sample in source_of("temp\n20\n20\n21\n", "temperature_unit=F").samples()]
    assert len(set(before)) == 2
    assert after[:2] == before


def test_a_second_pass_is_the_same_and_silent(source_of, caplog):
    source = source_of("time,temp\n2024-06-19,20\n" + "oops,1\n" * 2 + "2024-06-20,21\n" * 9)
    assert not caplog.records
    first, said = list(source.samples()), list(caplog.messages)
    assert list(source.samples()) == first
    assert (source.gaps, caplog.messages) == (2, said)
    assert len(said) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (gzip.compress(b"temp\n20\n"), "a gzip file"),
        (zipped("log.csv"), "a zip archive"),
        (zipped("xl/workbook.xml"), "an xlsx workbook"),
        (bytes(range(256)) * 4, "a binary file"),
        (bytes(4096), "a binary file"),
        (b"x" * 100_000, "first line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_text_is_named(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("missing.csv", "cannot read missing.csv: No such file"),
        (".", "is a folder"),
        ("csv", "needs a file"),
        ("-", "jsonl:-"),
        ("simulated-wether", "did you mean 'simulated-weather'"),
        ("cvs:x.csv", "did you mean 'csv:x.csv'"),
        ("gspd", "did you mean 'gpsd'"),
        ("jsonl:-,separator=tab", "unknown source option 'separator'"),
    ],
)
def test_a_wrong_source_is_refused(tmp_path, monkeypatch, spec, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match=message):
        open_file(parse_spec(spec))


def test_opening_a_fifo_does_not_wait_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert open_file(SourceSpec("csv", str(tmp_path / "fifo"))).nature == "pipe"


@pytest.mark.timeout(10)
@pytest.mark.parametrize(
    ("file_type", "start", "row", "values"),
    [
        ("jsonl", "", '{"a": 1}\n', {"data": {"a": 1}}),
        ("csv", "Roof\ntime,temp\n", "2024-06-19,20\r\n", {"temperature_c": 20}),
        ("gpx", "<gpx>", '<trkpt lat="1" lon="2"/>\n', {"lat": 1, "lon": 2}),
    ],
)
def test_a_pipe_gives_each_reading_as_its_line_arrives(pipe, file_type, start, row, values):
    samples, write = pipe(file_type)
    for text in (start + row, row):
        write(text)
        sample = next(samples)
        assert (sample.reading.values, sample.record_id) == (values, None)


@pytest.mark.parametrize(
    ("file_type", "content", "values", "skipped"),
    [
        ("csv", "pressure_hpa\n1012\n10", [{"pressure_hpa": 1012}], 1),
        ("csv", 'pressure_hpa\n"1012"\n"1013"', [{"pressure_hpa": 1012}, {"pressure_hpa": 1013}], 0),
        ("jsonl", '{"a":1}', [{"data": {"a": 1}}], 0),
        ("jsonl", '{"a":1}\n{"a":1', [{"data": {"a": 1}}], 1),
    ],
)
def test_a_pipe_s_last_line_counts_only_if_it_shows_its_own_end(file_type, content, values, skipped):
    reading_end, writing_end = os.pipe()
    os.write(writing_end, content.encode())
    os.close(writing_end)
    source = open_file(parse_spec(f"{file_type}:/dev/fd/{reading_end}"))
    assert ([sample.reading.values for sample in source.samples()], source.gaps) == (values, skipped)
    os.close(reading_end)


@pytest.mark.parametrize(
    ("last", "age", "rain", "said"),
    [
        ("10", 0, [], "looks cut short"),
        ("101.", 0, [], "looks cut short"),
        ("101.3", 0, [101.3], "read as it stands"),
        ("9.5", 0, [9.5], "read as it stands"),
        ("10", 2 * 86400, [10], None),
    ],
)
def test_a_file_s_open_last_line_is_not_stored_cut_in_silence(tmp_path, caplog, last, age, rain, said):
    (path := tmp_path / "log").write_text(f"time,rain_mm\n2024-06-19T10:00Z,101.2\n2024-06-19T11:00Z,{last}")
    os.utime(path, (0, path.stat().st_mtime - age))
    caplog.set_level("INFO")
    samples = open_file(parse_spec(str(path))).samples()
    assert [sample.reading.values["rain_mm"] for sample in samples] == [101.2, *rain]
    assert [said in message for message in caplog.messages if "line 3" in message] == [True] * bool(said)


def test_extra_none_holds_for_any_format(source_of, monkeypatch):
    def rows(self, report):
        for number, values in enumerate([{"rain_mm": 1}, {}], 1):
            yield Row(Reading("weather", values, self.name, extra={"a": 1}, units={"a": "V"}), number, b"")

    monkeypatch.setattr(JsonlSource, "_rows", rows)
    source = source_of("{}\n", "extra=none")
    assert [sample.reading for sample in source.samples()] == [Reading("weather", {"rain_mm": 1}, "jsonl")]
    assert source.gaps == 1
    assert [sample.reading.extra for sample in source_of("{}\n").samples()] == [{"a": 1}] * 2


def test_a_pipe_warns_at_once_and_then_rarely(caplog):
    moments = iter([0, 1, 2, 11, 12])
    report = Report("pipe", live=True, clock=lambda: next(moments))
    for line in range(1, 6):
        report.skip(line, "bad")
    assert caplog.messages == ["pipe: skipped 1 line (line 1): bad", "pipe: skipped 3 lines (lines 2, 3, 4): bad"]
    report.flush()
    assert caplog.messages[2:] == ["pipe: skipped 1 line (line 5): bad"]


def test_a_thread_that_waits_on_standard_input_does_not_spoil_the_exit():
    program = (
        "import threading; from asconlink_node.sources.registry import SourceSpec, open_source\n"
        "samples = open_source(SourceSpec('jsonl', '-')).samples(); print(next(samples).reading.values)\n"
        "thread = threading.Thread(target=next, args=[samples], daemon=True); thread.start(); thread.join(0.05)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(b"{}\n")
        child.stdin.flush()
        assert (child.stdout.read(), child.wait()) == (b"{'data': {}}\n", 0)


def test_lines_do_not_depend_on_where_chunks_end():
    content = b"a\r\nb\r\rc\n\nd"
    lines = [Line(1, b"a"), Line(2, b"b"), Line(3, b""), Line(4, b"c"), Line(5, b""), Line(6, b"d", ended=False)]
    for cut in range(len(content)):
        assert list(split_lines([content[:cut], content[cut:]])) == lines
    assert list(split_lines([b"x" * MAX_LINE_BYTES, b"x", b"x\ny\n"])) == [Line(1, None), Line(2, b"y")]


def test_memory_does_not_grow_with_the_file(source_of):
    content = (b"20," + b"x" * 5000 + b"\n") * 800
    source = source_of(b"temp,note\n" + content)
    tracemalloc.start()
    count = sum(1 for _ in source.samples())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 800
    assert peak < len(content) / 5


def test_progress_shows_only_on_a_terminal(tmp_path):
    (path := tmp_path / "log").write_text(('{"a": "' + "x" * 900 + '"}\n') * 300)
    terminal, child_end = pty.openpty()
    subprocess.run([*COMMAND, path], stdout=subprocess.DEVNULL, stderr=child_end, check=True)
    assert b"100%" in os.read(terminal, 65536)
    os.close(terminal)
    os.close(child_end)
    assert subprocess.run([*COMMAND, path], capture_output=True, check=True).stderr == b""
