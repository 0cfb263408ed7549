import logging
import os

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.readings import check
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec


@pytest.fixture
def source_of(tmp_path, caplog):
    """Open some content as a file with no extension, so that only the content shows its type."""
    caplog.set_level(logging.INFO)

    def source_of(content, options="", prefix=""):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_source(parse_spec(f"{prefix}{path}{options and ','}{options}"))

    return source_of


@pytest.fixture
def read(source_of):
    """The readings of some content in their flat form, without the source's name."""

    def read(*arguments, **keywords):
        readings = [sample.reading for sample in source_of(*arguments, **keywords).samples()]
        for reading in readings:
            check(reading)
        return [{key: value for key, value in reading.as_json().items() if key != "source"} for reading in readings]

    return read


@pytest.fixture
def refusal(source_of):
    """The error that merely opening some content raises."""

    def refusal(*arguments, **keywords):
        with pytest.raises(BadInput) as caught:
            source_of(*arguments, **keywords)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def pipe(caplog):
    """The samples of a pipe that stays open, and a function that writes to it."""
    caplog.set_level(logging.INFO)
    reading_end, writing_end = os.pipe()

    def pipe(file_type, options=""):
        samples = open_source(parse_spec(f"{file_type}:/dev/fd/{reading_end}{options and ','}{options}")).samples()
        return samples, lambda text: os.write(writing_end, text.encode())

    yield pipe
    os.close(reading_end)
    os.close(writing_end)
