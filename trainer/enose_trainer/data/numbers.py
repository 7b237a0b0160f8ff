"""Numbers as loggers and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from math import nan

import numpy as np

from enose_trainer.common.arrays import Floats

_MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--"})
_NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.ASCII | re.I)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether `cell` looks like a number, with either decimal mark."""
    text = _plain(cell)
    return bool(_NUMBER.fullmatch(text)) or any(form.fullmatch(text) for form in _GROUPED.values())


def to_number(cell: str, decimal: str = ".") -> float:
    """The value of `cell`, or NaN."""
    text = _plain(cell)
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(f"[^-0-9{decimal}]", "", text)
    try:
        return nan if "_" in text else float(text.replace(decimal, "."))
    except ValueError:
        return nan


def to_numbers(cells: Sequence[str], decimal: str) -> Floats:
    joined = "\n".join(cells)
    if "_" not in joined and (decimal == "." or "." not in joined):
        with suppress(ValueError):  # Plain numbers convert at once.
            return np.array(joined.replace(decimal, ".").split("\n"), dtype=float)
    values = {cell: to_number(cell, decimal) for cell in set(cells)}
    return np.array([values[cell] for cell in cells], dtype=float)


def decimal_marks(cells: Sequence[str]) -> set[str]:
    """The decimal marks that `cells` prove. `1,234` proves none: it may be a thousand."""

    def proves(cell: str, mark: str) -> bool:
        is_last = cell.index(mark) == max(cell.rfind("."), cell.rfind(","))
        return is_last and is_number(cell) and not _AMBIGUOUS.fullmatch(cell)

    return {mark for mark in ".," if any(proves(cell, mark) for cell in cells if mark in cell)}


def first_ambiguous(cells: Sequence[str]) -> int | None:
    """The first cell that is like `1,234`."""
    return next((i for i, c in enumerate(cells) if "," in c and _AMBIGUOUS.fullmatch(c)), None)
