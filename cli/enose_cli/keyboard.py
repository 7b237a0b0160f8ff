"""Noticing the Enter key while a command keeps listening to a board."""

import os
import threading
from contextlib import suppress


def enter_key() -> threading.Event:
    """Return an event that is set whenever a line arrives on standard input."""
    pressed = threading.Event()

    def watch() -> None:
        # With sys.stdin, this thread would still hold its lock when Python exits.
        with suppress(OSError):
            while os.read(0, 1024):
                pressed.set()

    threading.Thread(target=watch, daemon=True).start()
    return pressed
