"""Cycles and heap on the emulated Pico, whose cycle counter is at address `counter`."""

import gc

from machine import disable_irq, enable_irq, mem32


def held(make):
    """What `make()` returns, and the bytes of heap that it holds after a collection."""
    gc.collect()
    before = gc.mem_alloc()
    made = make()
    gc.collect()
    return made, gc.mem_alloc() - before


def cost(counter, action, model, argument):
    """The cycles of `action(model, argument)` over those of an empty call, and bytes allocated."""
    cycles, allocated = _cost(counter, action, model, argument)
    return cycles - _cost(counter, lambda model, argument: None, model, argument)[0], allocated


def _cost(counter, action, model, argument):
    memory = mem32
    before = gc.mem_alloc()
    state = disable_irq()
    try:
        start = memory[counter]
        action(model, argument)
        stop = memory[counter]
    finally:
        enable_irq(state)
    return (stop - start) & 0x3FFFFFFF, gc.mem_alloc() - before


def feed(model, reading):
    model.feed(reading)


def verdict(model, reading):
    model.feed(reading)
    model.decide()


def call(counter, function, record, source, target, extra):
    """The cycles of one call from Python to a kernel's function."""
    memory = mem32
    state = disable_irq()
    try:
        before = memory[counter]
        start = memory[counter]
        function(record, source, target, extra)
        stop = memory[counter]
    finally:
        enable_irq(state)
    return ((stop - start) - (start - before)) & 0x3FFFFFFF
