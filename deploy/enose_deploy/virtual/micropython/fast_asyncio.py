"""Makes asyncio follow the virtual clock, so that a main.py with tasks runs fast too."""

import select

import clock
import utime  # The name `time` gives the virtual clock, and `utime` gives the real one.

A_DAY_MS = 86_400_000


class Poller:
    """Sleeps on the virtual clock where asyncio would wait for the real one."""

    def __init__(self) -> None:
        self._poller = select.poll()

    def __getattr__(self, name: str) -> object:
        return getattr(self._poller, name)

    def ipoll(self, wait_ms: int) -> object:
        if wait_ms > 0:
            clock.sleep_ms(wait_ms)
        return self._poller.ipoll(min(wait_ms, 0))


def install() -> None:
    from asyncio import core

    # asyncio's C code stamps a new task with the real ticks. They must lie in the virtual past.
    start_ms = utime.ticks_add(utime.ticks_ms(), A_DAY_MS - clock.now_us // 1000)
    core.ticks = lambda: utime.ticks_add(start_ms, clock.now_us // 1000)
    core.ticks_add, core.ticks_diff = utime.ticks_add, utime.ticks_diff
    core._io_queue.poller = Poller()
