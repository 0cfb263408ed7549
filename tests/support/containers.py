"""A podman of the test's own, which speaks Docker's API. It needs root, and no registry."""

import os
import subprocess
from pathlib import Path

from support import wait_for
from support.debian import base_tarball
from support.namespaces import NewNamespaces

# All that podman keeps. In memory, images are built faster and need no removing.
_FOLDERS = "/var/lib/containers /run/containers /run/libpod /run/netns /run/runc /run/podman /dev/shm"
_ULIMITS = ["nofile=4096:4096", "nproc=4096:4096"]
_CONFIG = f"""
[containers]
default_ulimits = {_ULIMITS}
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_backend = "netavark"
network_config_dir = "/var/lib/containers/networks"
"""
# The user's settings could lead to the user's own containers, which `close` would then remove.
_STORAGE = """
[storage]
driver = "overlay"
graphroot = "/var/lib/containers/storage"
runroot = "/run/containers/storage"
"""
_FOREIGN_VARIABLES = ("BUILDAH_", "COMPOSE_", "CONTAINER", "DOCKER_", "PODMAN_", "STORAGE_")


class Podman:
    """It has its own mounts and process ids, so it sees no other podman, and all that it starts ends with it.

    Its containers live on `host`, a network namespace. Only `build` reaches the machine's network, for packages.
    """

    def __init__(self, folder: Path, host):
        folder.mkdir()
        (folder / "containers.conf").write_text(_CONFIG)
        (folder / "storage.conf").write_text(_STORAGE)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)},
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "DOCKER_HOST": f"unix://{folder}/api",
            "DOCKER_BUILDKIT": "0",
        }
        script = f"""
            for folder in {_FOLDERS}; do mkdir -p $folder; mount -t tmpfs tmpfs $folder; done
            exec catatonit -- cat
        """
        command = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", script]
        self._inside = NewNamespaces(command, "mnt", "pid_for_children")
        self._online = self._inside.enter
        self._enter = [*host.enter, *self._online]
        serve = ["podman", "system", "service", "--time=0", self.environment["DOCKER_HOST"]]
        self._service = subprocess.Popen([*self._enter, *serve], env=self.environment)
        wait_for((folder / "api").exists)

    def __call__(self, *arguments, **options):
        return self.run([*self._enter, "podman", *arguments], **options)

    def import_debian(self, name):
        self("import", "--change=ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", base_tarball(), name)

    def build(self, *arguments):
        limits = [f"--ulimit={limit}" for limit in _ULIMITS]
        self.run([*self._online, "podman", "build", "--network=host", "--format=docker", *limits, *arguments])

    def outside(self, path):
        """Where the test finds a file that podman names."""
        return self._inside.path(path)

    def run(self, command, status=0, env=None, text=True, **options):
        """Any command, with DOCKER_HOST naming this podman. A `status` of None accepts every outcome."""
        environment = {**self.environment, **(env or {})}
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=text, **options)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def close(self):
        try:
            self("rm", "--all", "--force", "--time=0")  # or their control groups would stay behind
        finally:
            self._inside.close()
            self._service.wait()
