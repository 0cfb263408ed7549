"""A file's type is told from its content."""

import pytest

from asconlink_common.errors import BadInput
from asconlink_node.sources.formats.content import tell_type
from asconlink_node.sources.formats.origin import Origin


@pytest.fixture
def type_of(tmp_path):
    def tell(content, stated=None):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tell_type(Origin(str(path)), stated)

    return tell


def test_cells_padded_with_nul_are_text(type_of):
    assert type_of(b"n,lat,lon,note\r\n" + b"1\0\0\0\0\0,\0\0\x0051.5,7.25\0\0,\0\0\0\0\0\0\0\0\0\r\n" * 9) == "csv"


def test_nul_within_cells_is_not_padding(type_of):
    with pytest.raises(BadInput, match="a binary file"):
        type_of(b"ab\0\0cd,e\0\0\0f\n" * 9)
