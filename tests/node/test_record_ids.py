from concurrent.futures import ThreadPoolExecutor

from asconlink_node.sampling.calibration import NO_CALIBRATION
from asconlink_node.sampling.record_ids import Files
from asconlink_node.sources.registry import open_source
from asconlink_node.sources.spec import parse_spec


def test_a_file_that_is_started_again_while_it_is_counted_shifts_no_id(tmp_path):
    for name, rows in (("big.csv", 3000), ("small.csv", 5)):
        (tmp_path / name).write_text("time,rain_mm\n" + "".join(f"{1_700_000_000 + n},0\n" for n in range(rows)))
    big, small = (open_source(parse_spec(str(tmp_path / name))) for name in ("big.csv", "small.csv"))
    files = Files([(big, NO_CALIBRATION), (small, NO_CALIBRATION)])
    with ThreadPoolExecutor() as pool:
        first, again, later = pool.map(
            lambda file: [row.sample.record_id for row in files.read(file)], (big, big, small)
        )
    assert first == again
    assert later == [record_id + 1 for record_id in first[:5]]
