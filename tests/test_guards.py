"""The guards that keep the tests from harming their host. They are tried on the test's own folders and namespaces."""

import os
import subprocess
from contextlib import closing

import pytest

from support import ROOT
from support.cache import kept
from support.namespaces import Loopback, Namespaces, NewNamespaces

with_namespaces = pytest.mark.system("namespaces")


def test_a_cache_is_filled_once_and_is_private(tmp_path):
    for text in ("first", "second"):
        folder = kept("debian", lambda draft, text=text: (draft / "file").write_text(text), tmp_path / "cache")
    assert ((folder / "file").read_text(), folder.parent.stat().st_mode & 0o777) == ("first", 0o700)


@pytest.mark.parametrize("fault", ["open to others", "a link", "another user's"])
def test_a_cache_that_another_user_could_have_filled_is_refused(fault, tmp_path, monkeypatch):
    (cache := tmp_path / "cache").mkdir(mode=0o700)
    (cache / "debian").mkdir()
    if fault == "open to others":
        cache.chmod(0o777)
    elif fault == "a link":
        (cache := tmp_path / "link").symlink_to("cache")
    else:
        monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    with pytest.raises(AssertionError, match="not a folder of this user alone"):
        kept("debian", None, cache)


def test_a_process_that_shares_the_host_s_namespaces_is_not_entered():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child, pytest.raises(AssertionError, match="shares"):
        Namespaces(child.pid, "net")


@with_namespaces
def test_a_way_into_a_namespace_leads_nowhere_after_its_end():
    with closing(Loopback()) as first:
        way = first.file("net")
        assert way.exists()
    with closing(Loopback()):
        assert not way.exists()


@with_namespaces
def test_an_absolute_link_is_followed_inside(tmp_path):
    command = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs "$0"; ln -s "$0/file" "$0/link"; cat', tmp_path]
    with closing(NewNamespaces(command, "mnt")) as inside:
        inside.path(tmp_path / "link").write_text("inside")
        assert inside.path(tmp_path / "file").read_text() == "inside"
    assert list(tmp_path.iterdir()) == []


@with_namespaces
def test_boot_keeps_out_of_its_caller_s_network_and_mounts(tmp_path):
    """The caller has namespaces of its own, so a `boot` that has lost its guards harms only those."""
    script = 'before=$(cat /proc/self/mounts); "$@"; test "$(cat /proc/self/mounts)" = "$before"'

    def boot(network):
        caller = ["unshare", "--mount", "--net", "sh", "-c", script, "sh"]
        command = [*caller, ROOT / "tests/deploy/fleet/boot", network, tmp_path / "empty", tmp_path]
        return subprocess.run(command, input="", capture_output=True, text=True)

    (tmp_path / "empty").mkdir()
    assert "its caller's network" in boot("/proc/self/ns/net").stderr
    assert not (tmp_path / "root").exists()
    with closing(Loopback()) as network:
        assert boot(network.file("net")).returncode == 0
    assert (tmp_path / "work/work").exists()  # so it did mount
