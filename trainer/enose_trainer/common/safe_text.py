"""Keeping users' text as text: in a spreadsheet, in a file name and on a terminal."""

import re
import unicodedata

from enose_trainer.common.limits import MAX_NAME_LENGTH
from enose_trainer.errors import EnoseError

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)
_LONGEST_STEM = 48  # characters of up to 4 bytes each, in a name of at most 255 bytes


def spreadsheet_cell(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet runs as a formula. `read_data` undoes it.

    Pass the result to `csv.writer`, which does the quoting.

    >>> spreadsheet_cell("=1+1")
    "'=1+1"
    """
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet_cell(cell: str) -> str:
    """The inverse of `spreadsheet_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def file_stem(text: str) -> str:
    """`text` as one part of a path that is valid on every system, with letters of any script.

    Different texts can give the same stem, so keep the text itself inside the file.

    >>> file_stem("../gin & tonic")
    'gin_tonic'
    """
    kept = (c if c == "-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    stem = "_".join("".join(kept).split())[:_LONGEST_STEM].strip("-_") or "unnamed"
    return f"{stem}_" if _RESERVED_ON_WINDOWS.fullmatch(stem) else stem


def printable(text: str) -> str:
    r"""`text` with its control characters spelt out, so that it cannot drive a terminal.

    >>> printable("gin\x1b[2J")
    'gin\\x1b[2J'
    """
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def checked_name(text: str, where: str) -> str:
    """A label, group or channel name without its outer spaces, and with its accents composed."""
    name = unicodedata.normalize("NFC", text.strip())
    if len(name) > MAX_NAME_LENGTH:
        raise EnoseError(f"{where}: {name[:30]!r}... is over {MAX_NAME_LENGTH} characters long")
    if any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise EnoseError(f"{where}: the name {name!r} holds a control character")
    return name
