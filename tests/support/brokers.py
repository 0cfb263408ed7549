"""The demo's embedded broker in the place of Mosquitto, for a machine that has none."""

from contextlib import closing

from asconlink_common.address import free_loopback_address
from asconlink_deploy.lab.local import Lab
from asconlink_deploy.site.creation import create_site
from support import said, wait_for

EMBEDDED_NOTE = "The embedded broker stood in for Mosquitto. Once Mosquitto is installed, `make test` uses that."


class EmbeddedLab(Lab):
    def start_broker(self, *options, embedded=True):
        assert not options, 'only Mosquitto takes options, so mark this test system("Mosquitto")'
        return super().start_broker(embedded=True)


def mosquitto_starts(folder):
    """It may be installed and still be kept from its settings by AppArmor."""
    with closing(Lab(create_site(folder, free_loopback_address()))) as lab:
        broker = lab.start_broker()
        wait_for(lambda: not broker.running or said(broker, " running"))
        return broker.running
