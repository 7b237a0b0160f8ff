"""Feeds stored integer readings to a model and prints every output, a line for each window."""

import gc
from array import array
from binascii import hexlify


def load(path: str, kernel: "str | None") -> "tuple":
    """The model, and the bytes of heap that it and the runtime hold."""
    gc.collect()
    before = gc.mem_alloc()
    from enose.model import Model

    model = Model(path, kernel)
    gc.collect()
    return model, gc.mem_alloc() - before


def finish(model, reading: array) -> int:
    """Take the last reading and decide. Returns the cycles, where they can be counted."""
    model.feed(reading)
    model.decide()
    return 0


def replay(model, read, windows: int, finish=finish) -> None:
    """`read(reading)` fills in the next reading."""
    feed = model.feed
    reading = array("i", [0] * len(model.channels))
    for _ in range(windows):
        model.start()
        for _ in range(model.readings - 1):
            read(reading)
            feed(reading)
        read(reading)
        cycles = finish(model, reading)
        numbers = [model.label, model.unknown, model.confidence, model.amount]
        numbers += [model.outside_range, model.drifted, cycles]
        rows = (array("i", numbers), model.scores, model.probabilities, model.embedding)
        print(b",".join([hexlify(row) for row in rows + (model.distances,)]).decode())
