"""Entering the namespaces of a process that the test has started, and never those of the host."""

import os
import subprocess
from pathlib import Path

_OPTIONS = {"mnt": "mount", "pid_for_children": "pid"}  # where nsenter has another word than /proc


class Namespaces:
    """Those of one process. `kinds` are names in /proc/PID/ns, and none of them may be the test's own.

    Once a process has ended, its id can pass to any process of the host. Its folder in /proc cannot, if it is held
    open. So all paths lead through that open folder, and lead nowhere after the process's end or after `close`.
    """

    def __init__(self, pid, *kinds):
        self._descriptor, self._kinds = os.open(f"/proc/{pid}", os.O_RDONLY | os.O_DIRECTORY), kinds
        shared = [kind for kind in kinds if self.file(kind).samefile(f"/proc/self/ns/{kind}")]
        if shared:
            self.close()
        assert not shared, f"process {pid} shares these namespaces with the host: {shared}"

    @property
    def enter(self):
        """The start of a command that runs inside."""
        return ["nsenter", *(f"--{_OPTIONS.get(kind, kind)}={self.file(kind)}" for kind in self._kinds)]

    def file(self, kind):
        return self._folder / "ns" / kind

    def path(self, name):
        """Where the test finds a file of the inside. An absolute link, followed from here, would lead to the host."""
        resolved = subprocess.check_output([*self.enter, "realpath", "--canonicalize-missing", name], text=True)
        return self._folder / "root" / resolved.strip("/\n")

    def close(self):
        """The descriptor stays taken, or the paths that were given out would lead through its next use."""
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), self._descriptor, inheritable=False)

    @property
    def _folder(self):
        return Path(f"/proc/{os.getpid()}/fd/{self._descriptor}")


class NewNamespaces(Namespaces):
    """They live as long as their one idle process, which `command` must end with: `cat`."""

    def __init__(self, command, *kinds):
        self._keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._keeper.stdin.write(b"\n")
        assert self._keeper.stdout.readline(), "namespaces need root"
        super().__init__(self._keeper.pid, *kinds)

    def close(self):
        super().close()
        self._keeper.communicate()


class Loopback(NewNamespaces):
    """A network of nothing but loopback."""

    def __init__(self):
        super().__init__(["unshare", "--net", "sh", "-ec", "ip link set lo up; exec cat"], "net")
