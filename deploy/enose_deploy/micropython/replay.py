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
        print(outputs(model, finish(model, reading)))


def outputs(model, cycles: int) -> str:
    """The verdict as hexadecimal words. The runtime in a bundle of format 1 lacks some outputs."""
    numbers = [model.label, model.unknown, model.confidence, model.amount, model.outside_range]
    numbers += [model.drifted, getattr(model, "unclean", -1), cycles]
    rows = [array("i", numbers), model.scores, model.probabilities, model.embedding]
    rows.append(model.distances)
    for name, single in (("amounts", model.amount), ("amounts_outside", model.outside_range)):
        rows.append(getattr(model, name, array("i", [single] * model.has_amount)))
    return b",".join([hexlify(row) for row in rows]).decode()
