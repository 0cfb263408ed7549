"""The pages in real Chromium."""

import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from asconlink_common import children
from asconlink_deploy.site.enrolment import enroll

pytestmark = pytest.mark.system("Chromium")
PAGES = ("overview", "fleet", "weather", "map", "security", "performance")
# It may look up no name, so it reaches nothing but the test's own servers.
FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    """The size of a phone. An error of a script, or a load that the policy blocks, fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium", args=FLAGS)
        page, errors = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        browser.close()
        assert errors == []


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_running_demo_shows_charts_and_a_moving_marker(page):
    command = [sys.executable, "-P", "-m", "asconlink", "demo"]
    demo = children.spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    try:
        address = next(match[1] for line in demo.stderr if (match := re.match(r"Charts: +(\S+)", line)))
        page.goto(address)
        temperature = page.locator(".card", has_text="Temperature")
        expect(temperature.locator(".ytitle")).to_have_text("°C")
        line = temperature.locator(".scatterlayer path.js-line")
        expect(line).not_to_have_attribute("d", line.get_attribute("d"))
        expect(page.locator(".leaflet-tooltip")).to_have_text("simulated-location: current, simulated")
        expect(page.locator(".marker")).not_to_have_attribute("d", page.locator(".marker").get_attribute("d"))
        expect(page.locator(".leaflet-control-scale-line")).to_have_text(re.compile(r"\d+ k?m"))
        expect(page.locator("canvas.leaflet-tile").first).to_be_attached()
        assert_fits(page)
        for name, words in {
            "Fleet": "2 of 2 nodes online",
            "Security": "Accepted frames",
            "Performance": "ascon-128",
        }.items():
            page.get_by_role("link", name=name).click()
            expect(page.locator("main")).to_contain_text(words)
            assert_fits(page)
        page.get_by_role("link", name="Map").click()
        expect(page.locator(".tag.good")).to_have_text("current")
    finally:
        children.end(demo, timeout=60)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator(".leaflet-tooltip")).to_contain_text("last known")
    assert all(url.startswith((address, "data:")) for url in page.requests)


def test_empty_pages_say_what_to_do_behind_the_token(page, new_lab, tmp_path):
    (tmp_path / "token").write_text("0123456789abcdef\n")
    address = new_lab().start_dashboard("--token-file", tmp_path / "token")
    page.goto(f"http://{address}/")
    for token, words in (("wrong", "That token is wrong"), ("0123456789abcdef", "No weather yet")):
        page.get_by_label("Access token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("body")).to_contain_text(words)
    for name in PAGES:
        page.goto(f"http://{address}/#{name}")
        expect(page.locator("main code").first).to_have_text(re.compile("asconlink |--source "))


def test_what_nodes_send_stays_text_gaps_stay_open_and_tiles_come_from_their_setting(page, lab, tmp_path):
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            self.send_error(404)

    asked, bold = threading.Event(), "<b>x</b><img src=y>"
    times = [f"2024-06-09T11:{minute:02}:00Z" for minute in (*range(10), *range(40, 50))]
    lines = [
        f'{{"kind": "weather", "time": "{time}", "sensor": "{name}", "temperature_c": 20}}'
        for time in times
        for name in (bold, "b")
    ]
    lines += [f'{{"kind": "location", "time": "{times[0]}", "lat": 47, "lon": 15}}', f'{{"note": "{bold}"}}']
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    enroll(lab.site, ["pi"])
    assert (
        lab.start_node("pi", f"--source=jsonl:{tmp_path}/log.jsonl,name={bold[:8]}", "--until-done").process.wait(60)
        == 0
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        address = lab.start_dashboard(
            f"--tiles=http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png", f"--tiles-credit={bold}"
        )
        for place in ("fleet?node=pi", "weather", "map"):
            page.goto(f"http://{address}/#{place}")
            expect(page.locator("main")).to_contain_text(bold)
            expect(page.locator("main")).to_contain_text("recorded")
            assert page.locator("main b, main img[src=y]").count() == 0
            if place == "weather":
                expect(page.locator(".scatterlayer path.js-line")).to_have_count(4)
                box = page.locator(".nsewdrag").bounding_box()
                page.mouse.move(box["x"] + 5, box["y"] + 20)
                page.mouse.down()
                page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20, steps=5)
                page.mouse.up()
                expect(page).to_have_url(re.compile(r"since=2024-06-09T1\d%3A\d\d%3A\d\d&until=2024"))
                expect(page.locator(".scatterlayer path.js-line")).to_have_count(2)
        expect(page.locator(".leaflet-tooltip")).to_have_text(
            re.compile(r"pi: last known, \d+ (days|years) ago, recorded")
        )
        assert asked.wait(60)
        tiles.shutdown()


def test_a_wide_logger_s_charts_are_drawn_as_they_come_into_view_and_its_names_stay_text(page, lab, tmp_path):
    name = "<b>x</b>" + "y" * 100
    extra = {"Temperature": 1, **{f"c{n}": n for n in range(40)}, name: 0.00125}
    reading = {"kind": "weather", "temperature_c": 20, "extra": extra, "units": {name: "<i>m</i>"}}
    (tmp_path / "log.jsonl").write_text(json.dumps(reading) + "\n")
    enroll(lab.site, ["pi"])
    assert lab.start_node("pi", "--source", tmp_path / "log.jsonl", "--until-done").process.wait(60) == 0
    page.goto(f"http://{lab.start_dashboard()}/#weather")
    expect(page.locator(".card")).to_have_count(len(extra) + 1)
    last = page.locator(".card").last
    expect(last.locator("h2")).to_have_text(f"{name}0.00125 <i>m</i>")
    assert last.locator("svg").count() == 0
    last.scroll_into_view_if_needed()
    expect(last.locator(".ytitle")).to_have_text("<i>m</i>")
    assert_fits(page)
