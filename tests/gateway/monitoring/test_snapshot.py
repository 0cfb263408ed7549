import itertools
import threading

from asconlink_gateway.monitoring.snapshot import Snapshots


class Loop:
    """Its snapshots are 0, 1, 2 and so on."""

    def __init__(self):
        self.now, self.on_wake = 0.0, lambda: None
        self.snapshots = Snapshots(itertools.count().__next__, lambda: self.on_wake(), lambda: self.now)


def test_a_scrape_gets_a_snapshot_from_after_it_asked():
    loop = Loop()
    loop.on_wake = lambda: threading.Thread(target=loop.snapshots.offer).start()
    assert [loop.snapshots.get(), loop.snapshots.get()] == [1, 2]


def test_a_stuck_loop_holds_up_one_scrape_and_all_get_its_last_figures(monkeypatch):
    loop, waits = Loop(), []

    def wait(_, seconds):
        waits.append(seconds)
        loop.now += seconds

    for loop.now in range(1, 12):
        loop.snapshots.offer()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Condition, "wait", wait)
        assert [loop.snapshots.get() for _ in range(3)] == [5, 5, 5]
    assert waits == [2, 0, 0]
