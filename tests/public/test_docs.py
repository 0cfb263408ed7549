"""The manual's links lead somewhere, and its settings files are valid."""

import re

import pytest

from asconlink_node.sampling.supervisor import Supervisor
from asconlink_node.settings import NodeSettings
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_sensor_page_s_settings_are_valid(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/sensors.md").read_text(), re.DOTALL)
    (config := tmp_path / "node.toml").write_text(example)
    sources = NodeSettings.load(config).source
    Supervisor(sources, None)
    assert [(spec.interval, spec.calibration.station_altitude) for spec in sources] == [(60, 365), (5, 365)]
