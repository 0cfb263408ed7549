"""Lets a function pause at any depth. A format's reader asks for its next line, which may not be written yet."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class _Closed(BaseException):
    pass


class Coroutine:
    """`work` has a thread of its own, but runs only while its owner waits in `resume`."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._orders: SimpleQueue[bool] = SimpleQueue()
        self._outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=[work], name="tail", daemon=True)
        self._thread.start()

    def resume(self) -> None:
        """Return at its next `pause`, or raise what has ended it."""
        self._orders.put(True)
        if error := self._outcomes.get():
            raise error

    def pause(self) -> None:
        """Only `work` calls this."""
        self._outcomes.put(None)
        self._await_order()

    def close(self) -> None:
        self._orders.put(False)
        self._thread.join()

    def _await_order(self) -> None:
        if not self._orders.get():
            raise _Closed

    def _run(self, work: Callable[[], None]) -> None:
        try:
            self._await_order()
            work()
        except _Closed:
            pass
        except Exception as error:
            self._outcomes.put(error)
