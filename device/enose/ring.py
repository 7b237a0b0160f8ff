"""The latest readings, in memory allocated once."""

from array import array


class Ring:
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

    def get(self, age: int) -> array:
        """The reading that came `age` before the latest. The next call overwrites it."""
        row = self._row
        start = (self._next - 1 - age) % self._length * len(row)
        for channel in range(len(row)):
            row[channel] = self._values[start + channel]
        return row

    def mean(self, age: int, count: int) -> array:
        """The mean of `count` readings, the latest of which has this `age`."""
        sums = [0] * len(self._row)
        for older in range(age, age + count):
            for channel, value in enumerate(self.get(older)):
                sums[channel] += value
        for channel, total in enumerate(sums):
            self._row[channel] = total // count
        return self._row
