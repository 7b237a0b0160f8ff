"""The kernels: the same integer layers, written for speed on different firmware.

- `portable` is plain Python and runs anywhere.
- `viper` needs a native emitter, and `thumb` an ARM core. Both leave what is seldom used, or
  costs little, to `light`, which is imported only for a model that needs it.

Each is a module of its own, because firmware without an emitter cannot compile a module that uses
it. A layer is `function(layer, source, target, extra)`: the record's words, two buffers, and the
record's bytes or a second buffer. docs/arithmetic.md gives the layouts. The loader checks every
size, and no value in a buffer can steer a kernel outside one.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMES = ("thumb", "viper", "portable")


def choose(name: "str | None") -> str:
    """`name`, or without one the fastest kernel, provided that this firmware can run it."""
    for candidate in NAMES:
        if name in (None, candidate):
            try:
                _module(candidate)
                return candidate
            except (ImportError, SyntaxError, ValueError):
                pass  # not installed, no such emitter, or precompiled for another architecture
    raise ValueError("this board has no kernel named %s" % name)


def find(kernel: str, function: str) -> "Any":
    return getattr(_module(kernel), function, None) or getattr(_module("light"), function)


def _module(name: str) -> object:
    return __import__("enose.kernels." + name, None, None, ("*",))
