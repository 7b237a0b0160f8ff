"""The Enter key, for commands that go on listening to a board meanwhile."""

import os
import threading
from contextlib import suppress


def enter_key() -> threading.Event:
    """An event that is set by each line on standard input."""
    pressed = threading.Event()

    def watch() -> None:
        # Not sys.stdin, whose lock this thread would still hold when Python exits.
        with suppress(OSError):
            while os.read(0, 1024):
                pressed.set()

    threading.Thread(target=watch, daemon=True).start()
    return pressed
