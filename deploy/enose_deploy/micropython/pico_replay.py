"""What replaying needs on the emulated Pico: readings from memory, and a count of cycles."""

from array import array

from machine import disable_irq, enable_irq, mem32
from uctypes import addressof, bytearray_at


class Memory:
    """Reads like a file, from `address` on."""

    def __init__(self, address: int) -> None:
        self.address = address

    def readinto(self, reading: array) -> None:
        size = 4 * len(reading)
        bytearray_at(addressof(reading), size)[:] = bytearray_at(self.address, size)
        self.address += size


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
