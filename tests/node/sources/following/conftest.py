import json
import logging
import os
import shutil
from contextlib import ExitStack

import pytest

from asconlink_node.sources.following.cursors import Cursor
from asconlink_node.sources.following.follower import Follower
from asconlink_node.sources.spec import parse_spec


class Station:
    """A logger's folder, a node that follows it, and a store that keeps each record id once. It has its own clock."""

    def __init__(self, folder):
        self.folder, self.seconds = folder, 1_718_000_000.0
        self.store, self.sent, self.saved, self.follower = {}, 0, None, None
        folder.mkdir()

    def now(self):
        return self.seconds

    def utc(self):
        return int(self.seconds * 1000)

    def write(self, name, text, mode="a"):
        with (self.folder / name).open(mode + "b") as file:
            file.write(text.encode() if isinstance(text, str) else text)
        self._touch(name)

    def rename(self, name, to):
        (self.folder / name).rename(self.folder / to)
        self._touch()

    def copy(self, name, to):
        shutil.copyfile(self.folder / name, self.folder / to)
        self._touch(to)

    def remove(self, name):
        (self.folder / name).unlink()
        self._touch()

    def start(self, spec=None):
        """Also after a kill: only what was saved is left."""
        self.kill()
        self.spec = parse_spec(f"{self.folder}/{spec},follow=true") if spec else self.spec
        cursors = self.saved and {series: Cursor(*json.loads(text)) for series, text in self.saved.items() if text}
        self.follower = Follower(self.spec, cursors, self._save, self)

    def stop(self):
        self.follower.save()
        self.kill()

    def kill(self):
        if self.follower:
            self.follower.close()
            self.follower = None

    def turn(self):
        self.seconds += 0.5
        for sample in self.follower.turn():
            self.sent += 1
            self.store.setdefault(sample.record_id, sample)

    def run(self):
        """Until it has caught up. Return the readings that are new."""
        before = len(self.store)
        self.seconds += 60 * bool(self.follower.failures)
        self.turn()
        while not self.follower.is_done:
            self.turn()
        return [sample.reading for sample in list(self.store.values())[before:]]

    def values(self, field):
        return [reading.values.get(field) for reading in self.run()]

    def _save(self, changes):
        self.saved = (self.saved or {}) | {series: cursor and json.dumps(cursor) for series, cursor in changes.items()}

    def _touch(self, *names):
        self.seconds += 0.01
        for name in (*names, "."):
            os.utime(self.folder / name, (self.seconds, self.seconds))


@pytest.fixture(scope="session")
def new_station():
    return Station


@pytest.fixture
def station(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with ExitStack() as stack:
        stack.callback((station := Station(tmp_path / "logs")).kill)
        yield station
