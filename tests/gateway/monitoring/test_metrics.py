"""/metrics and /healthz of a real gateway."""

import json
import re
import socket
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta

import pytest

from asconlink_common import children
from asconlink_common.address import free_loopback_address
from asconlink_deploy.lab.local import Metrics
from asconlink_deploy.site.enrolment import enroll
from support import ROOT, wait_for


@pytest.fixture
def busy_lab(lab):
    enroll(lab.site, ["walker", "silent"], "aes-128-gcm")
    lab.start_node("walker", "--source=simulated-location", "--interval=0.1", "--status-interval=0.2")
    wait_for(lambda: lab.metrics().total("asconlink_round_trip_seconds_count") >= 5)
    return lab


@pytest.mark.system("Prometheus")
def test_metrics_show_latency_cpu_and_ram_and_pass_promtool(busy_lab):
    metrics = busy_lab.metrics()
    for name, labels in {
        "asconlink_frames_total": {"node": "walker", "outcome": "accepted"},
        "asconlink_readings_total": {"node": "walker", "kind": "location", "outcome": "stored"},
        "asconlink_round_trip_seconds_sum": {"node": "walker", "suite": "aes-128-gcm"},
        "asconlink_round_trip_seconds_bucket": {"node": "walker", "le": "10.0"},
        "asconlink_node_cpu_seconds_total": {"node": "walker"},
        "asconlink_node_resident_memory_bytes": {"node": "walker"},
        "asconlink_node_last_seen_timestamp_seconds": {"node": "walker"},
        "process_cpu_seconds_total": {},
        "process_resident_memory_bytes": {},
        "asconlink_build_info": {},
    }.items():
        assert metrics.total(name, **labels) > 0, name
    assert 'asconlink_node_dropped_readings_total{node="walker"} 0\n' in metrics.text
    assert metrics.total("asconlink_node_status_interval_seconds", node="walker") == 0.2
    assert 'asconlink_node_outbox_readings{node="walker"}' in metrics.text
    assert 'asconlink_frames_total{node="silent",outcome="replay"} 0\n' in metrics.text
    assert 'last_seen_timestamp_seconds{node="silent"}' not in metrics.text
    assert " 47.07" not in metrics.text
    checked = subprocess.run(["promtool", "check", "metrics"], input=metrics.text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")

    documented = set(re.findall(r"`(asconlink_\w+)`", (ROOT / "docs/reference/metrics.md").read_text()))
    served = set(re.findall(r"^# TYPE (asconlink_\w+)", metrics.text, re.MULTILINE))
    assert served - documented == set()


@pytest.mark.system("Prometheus")
def test_prometheus_scrapes_it(busy_lab, tmp_path):
    scrape = {"job_name": "asconlink", "scrape_interval": "1s", "static_configs": [{"targets": [str(busy_lab.http)]}]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    address = free_loopback_address()
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    prometheus = children.spawn(["prometheus", *options], cwd=tmp_path, stderr=subprocess.DEVNULL)

    def median_round_trip():
        query = "histogram_quantile(0.5,asconlink_round_trip_seconds_bucket)"
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://{address}/api/v1/query?query={query}") as response:
                return json.load(response)["data"]["result"]
        except OSError:
            return None

    try:
        (series,) = wait_for(median_round_trip)
    finally:
        children.end(prometheus)
    assert (series["metric"]["node"], series["metric"]["suite"]) == ("walker", "aes-128-gcm")
    assert float(series["value"][1]) > 0


def test_healthz_follows_the_broker(lab):
    lab.stop("broker")
    wait_for(lambda: lab.health()[0] == 503)
    assert "not subscribed" in lab.health()[1]
    lab.start_broker()
    wait_for(lambda: lab.health() == (200, "ok"))


def test_an_old_client_gets_the_metrics_without_chunks(lab):
    with socket.create_connection(lab.http) as line:
        line.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        head, _, body = line.makefile("rb").read().partition(b"\r\n\r\n")
    assert b"chunked" not in head
    assert Metrics(body.decode()).total("asconlink_build_info") == 1


@pytest.mark.both_stores
@pytest.mark.system("Prometheus")
def test_the_latest_weather_is_served_only_when_asked_for(lab, tmp_path):
    enroll(lab.site, ["roof"])
    now, lines = datetime.now(UTC), []
    for minutes, values in (
        (60, {"wind_speed_m_s": 3}),
        (2, {"temperature_c": 5, "pressure_hpa": 980.5}),
        (1, {"temperature_c": 0}),
    ):
        lines.append(json.dumps({"kind": "weather", "time": (now - timedelta(minutes=minutes)).isoformat(), **values}))
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    assert lab.start_node("roof", "--source", tmp_path / "log.jsonl", "--until-done").process.wait(60) == 0
    assert "asconlink_weather" not in lab.metrics().text
    with lab.site.settings_file.open("a") as file:
        file.write("weather_metrics = true\n")
    lab.start_gateway()
    lab.wait_until_healthy()
    text = wait_for(lambda: "asconlink_weather_temperature_celsius{" in (text := lab.metrics().text) and text)
    assert re.findall(r'^asconlink_weather_(\w+){node="roof"} (.*)', text, re.MULTILINE) == [
        ("temperature_celsius", "0.0"),
        ("pressure_pascals", "98050.0"),
    ]
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    manual = (ROOT / "docs/reference/metrics.md").read_text()
    assert [
        name for name in re.findall(r"^# TYPE (asconlink_weather\w+)", text, re.MULTILINE) if name not in manual
    ] == []
