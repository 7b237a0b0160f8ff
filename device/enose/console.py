"""Lines of text from the serial port, read without waiting."""

import select
import sys

LONGEST_LINE = 320


class Console:
    def __init__(self) -> None:
        self._poll = select.poll()
        self._poll.register(sys.stdin, select.POLLIN)
        self._line = bytearray(LONGEST_LINE)
        self._length = 0

    def read_line(self) -> "bytes | None":
        """The next whole line, if one has arrived. A line that is too long is dropped."""
        for _ in range(LONGEST_LINE):
            byte = sys.stdin.buffer.read(1) if self._waiting() else None
            if not byte:
                break
            if byte not in b"\r\n":
                self._line[min(self._length, LONGEST_LINE - 1)] = byte[0]
                self._length = min(self._length + 1, LONGEST_LINE)
                continue
            length, self._length = self._length, 0
            if 0 < length < LONGEST_LINE:
                return bytes(self._line[:length])
        return None

    def _waiting(self) -> bool:
        for _ in self._poll.ipoll(0):
            return True
        return False
