"""How much of a board's memory a list of layers takes, near enough to choose models by."""

from collections.abc import Iterable

from enose_trainer.layers import Dense, Distance, Layer
from enose_trainer.nose import Nose

LAYER_BYTES = 48
ROW_BYTES = 16
DEFAULT_MODEL_BYTES = 24_000
"""What the classifier may take by default: with the rest, it leaves most of a Pico's heap free."""


def table_bytes(layers: Iterable[Layer]) -> int:
    """The size of `layers` in `model.bin`, with 8-bit weights."""
    total = 0
    for layer in layers:
        total += LAYER_BYTES
        if isinstance(layer, Dense):
            total += layer.weights.size + ROW_BYTES * len(layer.weights)
        elif isinstance(layer, Distance):
            tables = 1 if layer.weights is None else 2
            total += tables * layer.centres.size + ROW_BYTES * len(layer.centres)
    return total


def nose_bytes(nose: Nose, layers: Iterable[Layer] | None = None) -> int:
    """The size of `model.bin`, with `layers` in place of the nose's own if given."""
    frontend = nose.frontend
    front = 256 + 32 * len(frontend.channels) + 12 * len(frontend.mean)
    return front + table_bytes(nose.network.layers if layers is None else layers)
