"""All of a node's sources: starting them, taking their samples, and sharing the outbox's room among them."""

import hashlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asconlink_common.errors import BadInput, Failure
from asconlink_common.protocol.status import MAX_SOURCES, SOURCE_STATES
from asconlink_node.feed import Feed, FileFeed, PipeFeed, SensorFeed, StreamFeed, Taken
from asconlink_node.outbox.metadata import Position
from asconlink_node.record_ids import Files
from asconlink_node.sources import open_source
from asconlink_node.sources.calibration import NO_CALIBRATION
from asconlink_node.sources.source import Sensor, Stream
from asconlink_node.sources.spec import AUTO, SourceSpec

if TYPE_CHECKING:
    from asconlink_node.sources.live.discovery import Discovery

log = logging.getLogger(__name__)

_SENSOR_INTERVAL = 10.0
_SEARCH_INTERVAL = 30.0


class FeedSet:
    """Creating it checks every source. Each has a key, under which a file's position is found in the next run."""

    def __init__(self, specs: Sequence[SourceSpec], interval: float | None, enrolment: str = "") -> None:
        if sum(spec.where == "-" for spec in specs) > 1:
            raise BadInput("only one source can read standard input")
        self._interval, self._enrolment = interval, enrolment
        self._sources: dict[str, tuple[SourceSpec, Stream | Sensor]] = {}
        self._ways_of_reading: dict[object, object] = {}  # by file and name
        for spec in specs:
            if spec.type != AUTO:
                self._open(spec)
        named = {spec.type for spec, source in self._sources.values() if isinstance(source, Sensor)}
        self._searches = [_discovery(spec, named) for spec in specs if spec.type == AUTO]
        self._feeds: dict[str, Feed] = {}
        self._found: deque[SourceSpec] = deque()
        self._told: dict[Feed, str] = {}
        self._stop = threading.Event()

    @property
    def files(self) -> list[str]:
        return [key for key, (_, source) in self._sources.items() if source.nature == "file"]

    @property
    def finished(self) -> bool:
        return not self._searches and all(feed.finished for feed in self._feeds.values())

    @property
    def gaps(self) -> int:
        return sum(feed.source.gaps for feed in self._feeds.values())

    @property
    def failures(self) -> list[Failure]:
        return [feed.failure for feed in self._feeds.values() if feed.failure]

    def show_progress(self) -> None:
        """Several bars would overwrite each other."""
        if len(self.files) == 1 and isinstance(source := self._sources[self.files[0]][1], Stream):
            source.shows_progress = True

    def start(
        self, wake: Callable[[], None], positions: Mapping[str, Position] | None = None, *, whole: bool = False
    ) -> None:
        """Files resume from their `positions`. With `whole`, they then send what lies before those too."""
        self._wake, self._positions, self._whole = wake, {} if positions is None else positions, whole
        files = [self._sources[key] for key in self.files]
        self._files = Files([(file, spec.calibration) for spec, file in files if isinstance(file, Stream)])
        for key in self._sources:
            self._start(key)
        for search in self._searches:
            threading.Thread(target=self._keep_searching, args=[search], daemon=True).start()

    def attach(self, feed: Feed) -> None:
        """Add a feed that its owner fills."""
        self._feeds[f"own {len(self._feeds)}"] = feed

    def stop(self) -> None:
        self._stop.set()
        for feed in self._feeds.values():
            feed.stop()

    def drain(self) -> Iterator[tuple[str, str, Taken]]:
        """Each sample that has come, with the key and the nature of its source."""
        while self._found and not self._stop.is_set():
            self._start(self._open(self._found.popleft()))
        for key, feed in self._feeds.items():
            for taken in feed.drain():
                yield key, feed.source.nature, taken

    def share(self, room_for: Callable[[str], int]) -> None:
        running = [feed for feed in self._feeds.values() if isinstance(feed, StreamFeed) and feed.state == "running"]
        for nature in ("file", "pipe"):
            streams = [feed for feed in running if feed.source.nature == nature]
            for feed in streams:
                feed.allow(-(-room_for(nature) // len(streams)))

    def read_files_again(self) -> None:
        for key in self.files:
            self._feeds[key].stop()
            self._start(key)

    def report_changes(self, *, endings: bool = True) -> None:
        """Log once when a source fails, comes back or ends."""
        for feed in self._feeds.values():
            source, told = feed.source, self._told.get(feed, "")
            if isinstance(source, Sensor):
                news = self._told[feed] = source.trouble
                if news and not told:
                    log.warning("the source %s is failing, and is tried again: %s", source.name, news)
                elif told and not news:
                    log.info("the source %s works again", source.name)
            elif endings and feed.finished and not told:
                self._told[feed] = feed.state
                if feed.failure:
                    log.error("%s", feed.failure)
                else:
                    log.info("the source %s has ended", source.name)

    def vitals(self) -> dict[str, Any]:
        """Fields of a `Status`. Sources that share a name show their worst state, and failing ones always fit."""
        states = sorted((SOURCE_STATES.index(feed.state), feed.source.name) for feed in self._feeds.values())
        if self._searches and not states:
            states = [(SOURCE_STATES.index("failing"), AUTO)]
        return {
            "gaps": self.gaps,
            "sources": {name: state for state, name in states[-MAX_SOURCES:]},
        }

    def _open(self, spec: SourceSpec) -> str:
        source, key = open_source(spec), str(len(self._sources))
        if isinstance(source, Stream) and source.nature == "file":
            path = Path(spec.where or "")
            file, way = (source.inode, spec.name), (source.name, spec.options, spec.calibration)
            if file in self._ways_of_reading:
                if self._ways_of_reading[file] != way:
                    raise BadInput(f"two sources read {path}, and nobody could tell them apart", "give each a name=")
                return key  # it was named twice, and is read once
            self._ways_of_reading[file] = way
            # Another path, other options or another enrolment make a file a new job. Another calibration does not,
            # or all its old readings would be stored again with other values.
            options = sorted(spec.options.items())
            job = [self._enrolment, spec.type, str(path.absolute()), spec.name, options, list(NO_CALIBRATION)]
            key = hashlib.sha256(ascii(job).encode()).hexdigest()[:32]
        self._sources[key] = spec, source
        return key

    def _start(self, key: str) -> None:
        spec, source = self._sources[key]
        if isinstance(source, Sensor):
            interval = spec.interval or self._interval or _SENSOR_INTERVAL
            self._feeds[key] = SensorFeed(source, self._wake, spec.calibration, interval)
        elif source.nature == "pipe":  # a line that is made to wait would be dated later than it was measured
            self._feeds[key] = PipeFeed(source, self._wake, spec.calibration, spec.interval)
        else:
            start, pace = self._positions.get(key, Position()), spec.interval or self._interval
            self._feeds[key] = FileFeed(source, self._wake, pace, self._files, start, self._whole)

    def _keep_searching(self, search: "Discovery") -> None:
        """A receiver may be plugged in, or gpsd come up, long after the agent."""
        if not (found := search.new_sources()):
            log.warning("auto keeps looking: %s", search.NOTHING_FOUND)
        while True:
            self._found.extend(found)
            self._wake()
            if self._stop.wait(_SEARCH_INTERVAL):
                return
            found = search.new_sources()


def _discovery(spec: SourceSpec, named: set[str | None]) -> "Discovery":
    from asconlink_node.sources.live.discovery import Discovery

    return Discovery(spec, named)
