"""`bench report`: one page, its charts as files, and the samples behind them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asconlink_bench.report import avery, page, probe_charts, timeline_charts
from asconlink_bench.report.subjects import load
from asconlink_bench.results import record_file

PAGE = "report.html"


def write(folders: Sequence[Path], out: Path) -> dict[str, Any]:
    record_file.refuse_if_used(out)
    subjects = load(folders)
    charts = [*probe_charts.draw(subjects), *avery.draw(subjects), *timeline_charts.draw(subjects)]
    text = page.compose(subjects, charts)
    record_file.claim_folder(out)
    with record_file.writing_to(out):
        files = [path for chart in charts for path in chart.save(out / "charts")]
        files += [path for subject in subjects for path in subject.export(out / "samples" / subject.name)]
        (out / PAGE).write_text(text, encoding="utf-8", errors="replace")
    return {
        "version": record_file.FORMAT_VERSION,
        "page": str(out / PAGE),
        "files": list(map(str, files)),
        "runs": {subject.name: subject.record for subject in subjects},
    }
