"""The two clocks. Logic takes them as an argument, so that a simulation can supply its own."""

import time

# Unlike the monotonic clock, this one also counts while the machine is suspended.
_SINCE_BOOT = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_TIME_ERROR = 5
_TIMEX_BYTES = 512  # more than `struct timex` takes anywhere


class Clock:
    def now(self) -> float:
        """Seconds since boot. All timers use this."""
        return time.clock_gettime(_SINCE_BOOT)

    def utc(self) -> int:
        """The wall clock, as an instant. On a Pi it may be years off."""
        return time.time_ns() // 1_000_000

    def synchronised(self) -> bool | None:
        """Whether the kernel says that NTP or the like keeps the wall clock right. None where it does not tell."""
        import ctypes  # a node seldom asks, and saves the memory until then

        adjtimex = getattr(ctypes.pythonapi, "adjtimex", None)
        state = adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) if adjtimex else -1  # all zeros only asks
        return None if state < 0 else bool(state != _TIME_ERROR)
