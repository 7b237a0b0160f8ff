"""The latest readings, in memory that is allocated once."""

from array import array


class Ring:
    """Holds the latest `length` readings. The age of the very latest is 0."""

    def __init__(self, length: int, channels: int) -> None:
        self._length = length
        self._values = array("i", bytes(4 * length * channels))
        self._row = array("i", bytes(4 * channels))
        self._next = 0

    def add(self, reading: array) -> None:
        start = self._next * len(reading)
        for channel in range(len(reading)):
            self._values[start + channel] = reading[channel]
        self._next = (self._next + 1) % self._length

    def fill(self, reading: array) -> None:
        """Replace every reading by this one."""
        for _ in range(self._length):
            self.add(reading)

    def get(self, age: int) -> array:
        """The reading of this `age`. The next call overwrites it."""
        row = self._row
        start = (self._next - 1 - age) % self._length * len(row)
        for channel in range(len(row)):
            row[channel] = self._values[start + channel]
        return row

    def value(self, age: int, channel: int) -> int:
        """One channel of the reading of this `age`."""
        return self._values[(self._next - 1 - age) % self._length * len(self._row) + channel]
