"""Reading lines from a serial port whose cable may be pulled and plugged in again."""

import time
from collections import deque
from contextlib import suppress

from enose_deploy.ports import open_serial
from enose_trainer.errors import EnoseError

POLL_S = 0.05
LONGEST_LINE = 4096


class LinePort:
    """The lines that arrive on a serial port. Nothing is ever sent to it.

    Attributes:
        waited_s: The total time spent waiting for bytes. It does not grow while this computer
            is busy with other work, so it shows real pauses of the sketch.
        unplugged: Whether the port is gone. It is opened again as soon as it is back.
    """

    def __init__(self, name: str, baud: int) -> None:
        self.name = name
        self.waited_s = 0.0
        self.unplugged = False
        self._baud = baud
        self._serial = open_serial(name, baud, POLL_S)
        self._lines: deque[bytes] = deque()
        self._unfinished = b""

    def read_line(self) -> str | None:
        """Return the next line, or None if no whole line arrives within a moment."""
        if not self._lines:
            *lines, rest = (self._unfinished + self._receive()).replace(b"\r", b"\n").split(b"\n")
            if len(rest) > LONGEST_LINE:
                lines, rest = [*lines, rest], b""
            self._lines.extend(line[:LONGEST_LINE] for line in lines if line.strip())
            self._unfinished = b"" if self.unplugged else rest
        return self._lines.popleft().decode(errors="replace") if self._lines else None

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def _receive(self) -> bytes:
        start_s = time.monotonic()
        try:
            if self.unplugged:
                time.sleep(POLL_S)
                self._serial = open_serial(self.name, self._baud, POLL_S)
                self.unplugged = False
            received = bytes(self._serial.read(max(self._serial.in_waiting, 1)))
        except (OSError, EnoseError):
            # While the old port is open, Linux would give the board another name when it is back.
            self.close()
            self.unplugged, received = True, b""
        elapsed_s = time.monotonic() - start_s
        self.waited_s += min(elapsed_s, POLL_S) if received else elapsed_s
        return received
