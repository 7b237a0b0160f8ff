"""A stand-in for `time`. Sleeping only moves it on, so an hour of sniffing takes a moment."""

import sys

_TICKS_PERIOD = 1 << 30  # as on a 32-bit board

# The ticks wrap two seconds after power-on, where on a board it would take twelve days.
now_us = (_TICKS_PERIOD - 2000) * 1000
on_sleep = None
"""If set, it is called with the microseconds of each sleep, once they have passed."""


def install() -> None:
    """Make `import time` give this module from now on."""
    sys.modules["time"] = sys.modules[__name__]


def advance(us: int) -> None:
    global now_us
    now_us += us


def sleep_us(us: int) -> None:
    advance(max(us, 0))
    if on_sleep:
        on_sleep(us)


def sleep_ms(ms: int) -> None:
    sleep_us(ms * 1000)


def sleep(seconds: float) -> None:
    sleep_us(int(seconds * 1_000_000))


def ticks_us() -> int:
    return now_us % _TICKS_PERIOD


def ticks_ms() -> int:
    return now_us // 1000 % _TICKS_PERIOD


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _TICKS_PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    half = _TICKS_PERIOD // 2
    return (later - earlier + half) % _TICKS_PERIOD - half
