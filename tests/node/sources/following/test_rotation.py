"""Each row once, whatever happens to its file."""

import gzip
import random
from collections import Counter

import psutil
import pytest

from asconlink_common.times import format_instant
from asconlink_node.sources.following import rotation, tail
from asconlink_node.sources.following.cursors import Cursor, CursorStore

OPEN = '{"door": "open"}\n'


class Logger:
    """Writes rows in pieces, and rotates in one of three ways."""

    def __init__(self, station, rng, form, way):
        self.written, self.rest, self.count = [], "", 0
        self._station, self._rng, self._form, self._way, self._day = station, rng, form, way, 0
        self._name = self._writes_to = "day-0.log" if way == "daily" else "day.log"
        self._needs_header = True

    def write(self):
        if not self.rest:
            self.rest = "time,pressure_hpa\r\n" * (self._needs_header and self._form != "untimed")
            self._needs_header = False
            for _ in range(self._rng.choice([1, 1, 2, 9])):
                self.rest += self._row()
        cut = self._rng.choice([len(self.rest), self._rng.randint(1, len(self.rest))])
        self._station.write(self._writes_to, self.rest[:cut])
        self.rest = self.rest[cut:]

    def finish_line(self):
        if self.rest:
            self._station.write(self._writes_to, self.rest)
            self.rest = ""

    def rotate(self, meanwhile):
        station, name = self._station, self._name
        if self._needs_header:
            return
        self._day += 1
        if self._way != "daily":
            for number in range(self._day - 1, 0, -1):
                station.rename(f"{name}.{number}", f"{name}.{number + 1}")
        if self._way == "rename":
            station.rename(name, f"{name}.1")
            self._writes_to = f"{name}.1"
            meanwhile()
            self.write()
        self.finish_line()
        if self._way == "copy":
            station.copy(name, f"{name}.1")
            meanwhile()
            station.write(name, "", "w")
        self._name = self._writes_to = f"day-{self._day}.log" if self._way == "daily" else name
        self._needs_header = True
        self.count += 1000  # equal readings of two files would be one

    def _row(self):
        if self._form == "untimed":  # few different lines, so that files often begin alike
            self.written.append(number := int(self._rng.random() < 0.1))
            return f'{{"n": {number}}}\n'
        if self._form == "timed" or not self.count % 1000:
            self.count += self._rng.random() < 0.8 or not self.count % 1000
            minute = self.count
        else:  # the logger's clock jumps about
            minute = self.count // 1000 * 1000 + self._rng.randint(1, 30)
        self.written.append((minute * 60_000, 1000 + minute % 7))
        return f"{format_instant(minute * 60_000)},{1000 + minute % 7}\r\n"


@pytest.mark.parametrize("way", ["rename", "copy", "daily"])
@pytest.mark.parametrize("form", ["timed", "unordered", "untimed"])
def test_each_row_is_stored_once_in_any_order_of_events(new_station, tmp_path, monkeypatch, form, way):
    monkeypatch.setattr(tail, "_MARK_EVERY_BYTES", 60)
    monkeypatch.setattr(tail, "_LINES_A_TURN", 5)
    monkeypatch.setattr(tail, "_ROWS_A_PASS", 20)
    for seed in range(10):
        rng, station = random.Random(seed), new_station(tmp_path / str(seed))
        logger = Logger(station, rng, form, way)
        station.start(rng.choice(["day*", "*.log" if way == "daily" else "day.log"]))
        station.run()

        def node_acts(rng=rng, station=station):
            if station.follower:
                rng.choice([station.turn] * 6 + [station.stop, station.kill])()
            elif rng.random() < 0.4:
                station.start()

        for _ in range(70):
            rng.choice([logger.write] * 4 + [node_acts] * 5 + [lambda: logger.rotate(node_acts)])()  # noqa: B023
        logger.finish_line()
        if not station.follower:
            station.start()
        station.run()
        station.kill()
        readings = [sample.reading for sample in station.store.values()]
        found = [r.values["data"]["n"] if form == "untimed" else (r.time, r.values["pressure_hpa"]) for r in readings]
        assert Counter(found) == Counter(logger.written), f"seed {seed}"


@pytest.mark.parametrize("regrown", [1, 3, 5])
def test_a_file_that_is_truncated_and_grows_again_with_equal_lines_is_another(station, regrown):
    station.write("log", OPEN * 3)
    station.start("log")
    assert len(station.run()) == 3
    station.copy("log", "log.1")
    station.write("log", OPEN * regrown, "w")
    assert len(station.run()) == regrown


def test_what_was_rotated_before_the_first_run_and_a_backup_are_left_alone(station):
    station.write("log.1", '{"old": 1}\n')
    station.write("log", OPEN * 300)
    station.start("log")
    assert len(station.run()) == 300
    station.copy("log", "log.2")
    station.write("log", OPEN)
    assert (len(station.run()), station.sent) == (1, 301)


def test_a_file_that_rsync_replaces_goes_on_where_it_was(station):
    station.write("log", OPEN * 300)
    station.start("log")
    station.run()
    station.write(".log.tmp", OPEN * 302)
    station.rename(".log.tmp", "log")
    assert (len(station.run()), station.sent) == (2, 302)


def test_a_file_that_is_moved_away_or_deleted_is_read_to_its_end(station, caplog):
    (station.folder / "archive").mkdir()
    station.write("log", OPEN)
    station.start("log")
    station.run()
    station.rename("log", "archive/log")
    station.write("log", OPEN)
    assert len(station.run()) == 1
    station.write("archive/log", OPEN * 2)
    station.remove("archive/log")
    assert len(station.run()) == 2
    assert "LOST" not in caplog.text


def test_rows_that_are_only_in_a_compressed_copy_are_not_lost_in_silence(station, caplog):
    station.write("log", OPEN)
    station.start("log")
    station.run()
    station.write("log.1.gz", gzip.compress(OPEN.encode() * 2))
    station.write("log", '{"door": "shut"}\n', "w")
    assert station.values("data") == [{"door": "shut"}]
    assert "are LOST (hint: with logrotate, use delaycompress" in caplog.text


def test_a_disk_that_is_away_for_a_while_costs_nothing(station):
    station.write("log", OPEN * 3)
    station.start("*")
    station.run()
    station.stop()
    station.folder.rename(away := station.folder.with_name("away"))
    station.start()
    station.run()
    away.rename(station.folder)
    station.write("log", OPEN)
    assert (len(station.run()), station.sent) == (1, 4)


def test_old_files_cost_no_descriptors_no_reads_and_few_looks(station, monkeypatch):
    for day in range(600):
        station.write(f"{day}.jsonl", OPEN)
    descriptors = psutil.Process().num_fds()
    station.start("*.jsonl")
    assert len(station.run()) == 600
    assert psutil.Process().num_fds() <= descriptors + 16
    station.stop()
    looked_at, real = [], rotation.status_of
    monkeypatch.setattr(rotation, "status_of", lambda path: looked_at.append(path) or real(path))
    monkeypatch.setattr(rotation, "_CHECKS_A_SECOND", 10)
    station.start()
    assert (station.run(), station.sent, psutil.Process().num_fds()) == ([], 600, descriptors)
    looked_at.clear()
    station.write("599.jsonl", OPEN)
    assert (len(station.run()), len(looked_at)) == (1, 32)
    station.write("0.jsonl", OPEN)
    station.seconds += 60
    assert len(station.run()) == 1


def test_cursors_outlast_a_restart_and_a_damaged_file_only_starts_afresh(tmp_path, caplog):
    cursors = {"\udcff": Cursor("/logs/\udcff", 1, 2, 3, 4, 5), "b": Cursor("/logs/b", 6, 7, 8, 9, 10)}
    store = CursorStore(tmp_path, "one")
    assert store.load() is None
    store.note(cursors)
    assert store.save()
    store.note({"b": None})
    assert store.save()
    assert CursorStore(tmp_path, "one").load() == {"\udcff": cursors["\udcff"]}
    assert CursorStore(tmp_path, "two").load() is None
    whole = (path := tmp_path / "followed.db").read_bytes()
    for damaged in (b"", whole[:100], whole.replace(b"1, 2, 3", b"1, 9, 3")):
        path.write_bytes(damaged)
        store = CursorStore(tmp_path, "one")
        assert store.load() is None
        assert store.save()
        assert CursorStore(tmp_path, "one").load() == {}
    assert caplog.text.count("read from their start") == 3


HEADERS = {
    "plain": "time,rain_mm,temperature_c\n",
    "TOA5": '"TOA5","Hill","CR1000"\n"TIMESTAMP","Rain_mm_Tot","AirTC"\n"TS","mm","Deg C"\n"","Tot","Smp"\n',
}


def numbered_row(n):
    return f"2024-06-15 12:{n:02}:00,0,{n}\n"


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
@pytest.mark.parametrize("how", ["truncate", "rename", "new name"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_logger_that_writes_its_header_only_once_is_followed_through_rotation(station, header, how, restarts):
    station.write(name := "log.csv", header + numbered_row(0))
    station.start("*.csv")
    assert station.values("temperature_c") == [0]
    for n in range(1, 7, 2):
        if restarts:
            station.stop()
        if how == "new name":
            name = f"day{n}.csv"
        else:
            (station.copy if how == "truncate" else station.rename)(name, f"{name}.{n}")
        station.write(name, numbered_row(n), "w")
        if restarts:
            station.start()
        assert station.values("temperature_c") == [n]
        if restarts:
            station.start()
        station.write(name, numbered_row(n + 1))
        assert station.values("temperature_c") == [n + 1]
    assert not station.follower.failures


def test_a_header_is_not_inherited_by_rows_of_another_width_or_under_their_own(station):
    station.write("a.csv", HEADERS["plain"] + numbered_row(0))
    station.start("*.csv")
    station.run()
    station.write("b.csv", "2024-06-15 13:00:00,5\n")
    assert station.run() == []
    assert "b.csv has no header row" in str(station.follower.failures[0])
    station.write("c.csv", "time,temperature_c,rain_mm\n" + numbered_row(7))
    assert station.values("rain_mm") == [7]
