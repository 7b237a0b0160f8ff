"""The desktop's half of a replay: readings as bytes, and the board's outputs as arrays."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from enose_export.fixed_model import Outputs
from enose_trainer.common.arrays import Bools, Ints
from enose_trainer.errors import EnoseError

NUMBERS = (
    "label",
    "unknown",
    "confidence",
    "amount",
    "outside_range",
    "drifted",
    "unclean",
    "cycles",
)
ROWS = ("scores", "probabilities", "embedding", "distances", "amounts", "amounts_outside")


def board_code(name: str) -> str:
    """The source of one of the MicroPython modules that the desktop sends to a board."""
    return (Path(__file__).parent / "micropython" / f"{name}.py").read_text(encoding="utf-8")


def pack(windows: Ints) -> bytes:
    return windows.astype("<i4").tobytes()


def parse(printed: str, windows: int) -> tuple[Outputs, Ints]:
    """The outputs and cycles in what `micropython/replay.py` printed for so many windows."""
    lines = [line.split(",") for line in printed.splitlines()]
    try:
        numbers, *rows = (
            np.frombuffer(bytes.fromhex("".join(column)), "<i4").reshape(windows, -1)
            if any(column)
            else np.zeros((windows, 0))
            for column in zip(*lines, strict=True)
        )
        named = dict(zip(NUMBERS + ROWS, [*numbers.T, *rows], strict=True))
    except ValueError as error:
        raise EnoseError(
            f"the board printed something else than outputs: {printed:.200}"
        ) from error
    arrays = {name: values.astype(np.int64) for name, values in named.items()}
    cycles = arrays.pop("cycles")
    return Outputs(**arrays), cycles


def differences(given: Outputs, expected: Outputs) -> dict[str, Bools]:
    """For each output, in which windows it differs."""
    found = {}
    for field in fields(Outputs):
        one, other = getattr(given, field.name), getattr(expected, field.name)
        if one.shape == other.shape:
            found[field.name] = (one != other).any(axis=tuple(range(1, one.ndim)))
        else:
            found[field.name] = np.ones(len(other), dtype=bool)
    return found


def first_difference(given: Outputs, expected: Outputs) -> tuple[int, str] | None:
    """The first window that differs, and how, in words."""
    places = [
        (int(d.argmax()), name) for name, d in differences(given, expected).items() if d.any()
    ]
    if not places:
        return None
    window, name = min(places)
    one, other = (getattr(outputs, name)[window].tolist() for outputs in (given, expected))
    return window, f"{name} is {one!s:.80}, and should be {other!s:.80}"
