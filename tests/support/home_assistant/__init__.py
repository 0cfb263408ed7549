"""A real Home Assistant. It needs a newer Python than ours, which comes from conda-forge."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from asconlink_common import children
from support.cache import kept

PYTHON, VERSION = "3.14", "2026.12.2"


def _install(folder):
    assert shutil.which("micromamba"), "Home Assistant's Python is installed with micromamba, which is not on the PATH"
    create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    subprocess.run([*create, f"--prefix={folder / 'env'}", f"python={PYTHON}", "pip"], check=True)
    # The other two are what its MQTT integration imports, in the versions that it asks for.
    packages = f"homeassistant=={VERSION}", "paho-mqtt==2.1.0", "aiohasupervisor==0.11.0"
    subprocess.run(
        [folder / "env/bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *packages], check=True
    )


@contextmanager
def home_assistant(folder, broker, username, password):
    """Gives a function that returns its `states` by name, and the `warnings` that it has logged so far."""
    python = kept(f"home-assistant-{VERSION}", _install) / "env/bin/python"
    folder.mkdir()
    (folder / "configuration.yaml").touch()
    login = {"broker": broker.host, "port": broker.port, "username": username, "password": password}
    (folder / "mqtt.json").write_text(json.dumps(login))
    command = [python, "-I", Path(__file__).with_name("run.py"), folder]
    process = children.spawn(command, env={})

    def report():
        assert process.poll() is None, "Home Assistant has ended"
        path = folder / "report.json"
        return json.loads(path.read_text()) if path.exists() else {"states": {}, "warnings": []}

    try:
        yield report
    finally:
        children.end(process)
