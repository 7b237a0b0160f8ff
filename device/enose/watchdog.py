"""The chip's watchdog, which restarts the board if the instrument stops running."""

import sys
import time

import machine

TIMEOUT_MS = 8000  # An RP2040 cannot wait for longer than 8388 ms.
_DAY_MS = 86_400_000

# The address of the watchdog's control register, and its enable bit.
_RP2040_CONTROL = 0x40058000
_RP2350_CONTROL = 0x400D8000
_ENABLE = 1 << 30


def start() -> "machine.WDT":
    """Start the watchdog. Its `feed` must then be called at least every `TIMEOUT_MS`."""
    return machine.WDT(timeout=TIMEOUT_MS)


def await_restart(error: Exception) -> None:
    """After a crash, print the error and let the watchdog restart the board.

    The board waits here and not at its prompt, so that Ctrl-C can still stop the watchdog.
    Otherwise a program that crashes at once could never be replaced.
    """
    sys.print_exception(error)
    time.sleep_ms(2 * TIMEOUT_MS)


def stop() -> None:
    """Keep the watchdog from restarting a board that was stopped on purpose, as for flashing.

    MicroPython has no call for this. A Pico's watchdog is switched off in its register, and an
    ESP32's gets a day to wait.
    """
    if sys.platform == "rp2":
        is_rp2040 = "RP2040" in sys.implementation._machine  # type: ignore[attr-defined]
        control = _RP2040_CONTROL if is_rp2040 else _RP2350_CONTROL
        machine.mem32[control] &= ~_ENABLE
    else:
        machine.WDT(timeout=_DAY_MS)
