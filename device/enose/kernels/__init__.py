"""The kernels: the same integer layers, written for speed on different firmware.

- `portable` is plain Python and runs anywhere.
- `viper` has the four heavy loops for any native emitter, and `thumb` has them for ARM.
- `light` has the remaining layers in viper, for both of those.

Each is a module of its own, because firmware without an emitter cannot compile a module that uses
it. A layer is `function(layer, source, target, extra)`: the record's words, two buffers, and the
record's bytes or a second buffer. docs/arithmetic.md gives the layouts. The loader checks every
size, and no value in a buffer can steer a kernel outside one.
"""

NAMES = ("thumb", "viper", "portable")


def choose(name: "str | None" = None) -> tuple:
    """The name, heavy loops and other layers of kernel `name`, or of the fastest that works."""
    if name is not None and name not in NAMES:
        raise ValueError("no kernel named %r" % name)
    for candidate in NAMES if name is None else (name,):
        try:
            heavy = _load(candidate)
            return candidate, heavy, heavy if candidate == "portable" else _load("light")
        except (ImportError, SyntaxError, ValueError):
            # Not installed, no such emitter, or precompiled for another architecture.
            pass
    raise ValueError("the %s kernel is not available on this board" % (name or "portable"))


def _load(module: str) -> object:
    return __import__("enose.kernels." + module, None, None, ("*",))
