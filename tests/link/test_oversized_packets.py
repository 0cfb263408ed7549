"""A real broker with no limit of its own passes huge messages on to a real node, gateway and doctor."""

import re
from pathlib import Path

import pytest

from asconlink_common.mqtt.dial import new_client
from asconlink_deploy.site.enrolment import enroll
from support import asconlink, said, stored, wait_for


def peak_mib(child):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{child.process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("tls_hosts", [None, []], ids=["tcp", "tls"])
@pytest.mark.system("Mosquitto")
def test_a_huge_retained_message_costs_no_memory_and_no_connection(new_lab, tls_hosts):
    lab = new_lab(tls_hosts=tls_hosts)
    enroll(lab.site, ["pi"])
    config = lab.site.broker_folder / "mosquitto.conf"
    config.write_text(re.sub("(retain_available|max_packet_size|max_queued_bytes) .*", "", config.read_text()))
    with (lab.site.broker_folder / "acl").open("a") as acl:
        acl.write("topic write #\n")
    lab.start_broker()
    ends = [lab.start_gateway(), lab.start_node("pi", "--source=simulated-weather", "--interval=0.1")]
    lab.wait_until_healthy()
    wait_for(lambda: stored(lab) > 3)
    before = [peak_mib(end) for end in ends]

    stranger = new_client(lab.site.login(lab.settings))
    stranger.connect(*lab.settings.broker)
    stranger.loop_start()
    for topic in ("asconlink/pi/down", "asconlink/pi/up"):
        stranger.publish(topic, bytes(40 << 20), qos=1, retain=True).wait_for_publish(60)
    stranger.disconnect()
    stranger.loop_stop()

    for restart in (False, True):
        if restart:
            ends = [lab.restart("gateway"), lab.restart("pi")]
            lab.wait_until_healthy()
        wait_for(lambda: lab.metrics().total("asconlink_frames_total", outcome="malformed") == 1)
        enough = stored(lab) + 10
        wait_for(lambda enough=enough: stored(lab) > enough)
        assert max(peak_mib(end) - peak for end, peak in zip(ends, before, strict=True)) < 10
        assert not any(said(end, "the connection was lost") for end in ends)
    asconlink("doctor", lab.site.folder)
