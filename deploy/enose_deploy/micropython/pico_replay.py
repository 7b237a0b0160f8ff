"""What replaying needs on the emulated Pico: readings from memory, and a count of cycles."""

from array import array

import micropython
from machine import disable_irq, enable_irq, mem32

cursor = array("i", [0])
"""The address of the next reading."""


@micropython.viper
def read_memory(reading):
    place, values = ptr32(cursor), ptr32(reading)  # noqa: F821
    source, count = ptr32(place[0]), int(len(reading))  # noqa: F821, RUF046
    for channel in range(count):
        values[channel] = source[channel]
    place[0] = place[0] + 4 * count


def timed_finish(counter: int):
    def finish(model, reading: array) -> int:
        memory = mem32
        state = disable_irq()
        try:
            before = memory[counter]
            start = memory[counter]
            model.feed(reading)
            model.decide()
            stop = memory[counter]
        finally:
            enable_irq(state)
        # The counter has 30 bits. The first two readings give the cost of reading it.
        return ((stop - start) - (start - before)) & 0x3FFFFFFF

    return finish
