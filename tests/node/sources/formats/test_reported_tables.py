"""Small files in the shapes of real exports, each of which was once misread or refused."""

import json

import pytest

from asconlink_common.errors import BadInput
from asconlink_common.readings import check
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec

# A refusal's words are our own, so these stand for the cause that expected.json describes.
CAUSES = ("mixes entities", "no unit", "13 cells and the header 7", "decimal commas in a comma-separated file")


def test_every_reported_file(shared):
    folder = shared / "inputs" / "reported"
    if not folder.is_dir():
        pytest.skip("they need the reported files, in shared/inputs/reported")
    cases = json.loads((folder / "expected.json").read_text())
    assert cases
    for name, expected in cases.items():
        spec = parse_spec(",".join(filter(None, [str(folder / name), expected.get("options")])))
        if "refuse" in expected:
            with pytest.raises(BadInput) as caught:
                open_source(spec)
            named = [cause for cause in CAUSES if cause in expected["refuse"]]
            assert named, name
            assert [cause for cause in named if cause not in str(caught.value)] == [], name
            continue
        readings = [sample.reading for sample in open_source(spec).samples()]
        for reading in readings:
            check(reading)
        kind = "location" if "lat" in expected["first"] else "weather"
        flat = [reading.as_json() for reading in readings if reading.kind == kind]
        assert len(flat) == expected["count"], name
        assert {key: flat[0].get(key) for key in expected["first"]} == pytest.approx(expected["first"], abs=1e-6), name
