"""The desktop's half of a replay: readings as bytes, and the board's outputs as arrays."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from enose_export.fixed_model import Outputs
from enose_trainer.common.arrays import Ints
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


def pack(readings: Ints) -> bytes:
    """`readings` as the 32-bit words that a board reads."""
    return readings.astype("<i4").tobytes()


def parse(printed: str, windows: int) -> tuple[Outputs, Ints]:
    """The outputs and the cycles in what `micropython/replay.py` printed for so many `windows`."""
    lines = [line.split(",") for line in printed.splitlines()]
    try:
        columns = zip(*lines, strict=True) if windows else [()] * (1 + len(ROWS))
        numbers, *rows = (_words(column, windows) for column in columns)
        single = numbers.reshape(windows, len(NUMBERS)).T
        arrays = dict(zip(NUMBERS + ROWS, [*single, *rows], strict=True))
    except ValueError as error:
        raise _not_outputs(printed) from error
    cycles = arrays.pop("cycles")
    return Outputs(**arrays), cycles


def parse_sniffs(printed: str, recordings: int) -> tuple[list[int | None], Outputs]:
    """What `micropython/sniff_replay.py` printed for so many `recordings`.

    Returns where each window begins, or None, and the outputs of the recordings that have one.
    """
    lines = [line.partition(" ") for line in printed.splitlines()]
    try:
        first = [None if start == "-" else int(start) for start, _, _ in lines]
    except ValueError as error:
        raise _not_outputs(printed) from error
    if len(first) != recordings:
        raise _not_outputs(printed)
    verdicts = "\n".join(verdict for _, _, verdict in lines if verdict)
    return first, parse(verdicts, recordings - first.count(None))[0]


def differences(given: Outputs, expected: Outputs) -> list[tuple[int, str]]:
    """Each window whose outputs differ, with the first output that does so in words."""
    found: dict[int, str] = {}
    for name in (field.name for field in fields(Outputs)):
        one, other = getattr(given, name), getattr(expected, name)
        differs = np.ones(len(other), dtype=bool)
        if one.shape == other.shape:
            differs = (one != other).any(axis=tuple(range(1, one.ndim)))
        for window in np.flatnonzero(differs).tolist():
            is_, should_be = one[window].tolist(), other[window].tolist()
            found.setdefault(window, f"{name} is {is_!s:.80}, and should be {should_be!s:.80}")
    return sorted(found.items())


def first_difference(given: Outputs, expected: Outputs) -> tuple[int, str] | None:
    """The first window whose outputs differ, and how, or None."""
    return next(iter(differences(given, expected)), None)


def _words(column: Sequence[str], windows: int) -> Ints:
    """One row of words for each window."""
    words = np.frombuffer(bytes.fromhex("".join(column)), "<i4").astype(np.int64)
    return words.reshape(windows, -1 if words.size else 0)


def _not_outputs(printed: str) -> EnoseError:
    return EnoseError(f"the board printed something other than its outputs: {printed:.200}")
