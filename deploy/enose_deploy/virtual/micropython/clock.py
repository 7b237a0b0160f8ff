"""A stand-in for `time`. Sleeping only advances the clock, so an hour passes in a moment."""

import sys

_TICKS_PERIOD = 1 << 30  # This is the period on a 32-bit board.

# The ticks wrap two seconds after power-on, while on a real board that takes twelve days.
now_us = (_TICKS_PERIOD - 2000) * 1000
on_sleep = None
"""If this is a function, it is called after each sleep with the microseconds that passed."""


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
