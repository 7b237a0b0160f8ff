"""From a file of any known format to its grids."""

import json
import re
from math import inf
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from enose_trainer.common.limits import MAX_FILE_BYTES, read_bounded
from enose_trainer.data.card import Card
from enose_trainer.data.formats.bosch import label_names, read_bosch
from enose_trainer.data.formats.delimited import read_delimited
from enose_trainer.data.formats.edge_impulse import read_edge_impulse
from enose_trainer.data.formats.serial_monitor import (
    plotter_names,
    read_plotter,
    with_stamps,
    without_stamps,
)
from enose_trainer.data.formats.sparse import is_sparse, read_sparse
from enose_trainer.data.formats.workbook import read_workbook
from enose_trainer.data.grid import Grid, NoReadingsError, Notes
from enose_trainer.errors import EnoseError

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TEXTS = {".csv", ".tsv", ".txt", ".dat", ".data", ".log", ".libsvm"}
SUFFIXES = WORKBOOKS | TEXTS | {".json", ".bmerawdata"}

# A file of numbers has too few letters to judge an encoding by. So Unicode wins wherever it is
# valid, and any code page but this one must be named in the card.
CODE_PAGE = "cp1252"
ENCODINGS = ["utf_8", "utf_16", CODE_PAGE]
LONGEST_LINE = 200_000
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\x00")


def read_file(path: Path, card: Card, notes: Notes) -> list[Grid]:
    """Read `path` by its suffix; anything unknown is taken to be text."""
    file, suffix = str(path), path.suffix.lower()
    if suffix in WORKBOOKS:
        return read_workbook(file, read_bounded(path, MAX_FILE_BYTES), card, notes)
    if suffix == ".json":
        return [read_edge_impulse(file, _json(path, card, notes))]
    if suffix == ".bmerawdata":
        labels = path.with_suffix(".bmelabelinfo")
        names = label_names(str(labels), _json(labels, card, notes)) if labels.exists() else {}
        return read_bosch(file, _json(path, card, notes), names, card, notes)
    return [_read_text(file, _text(path, card, notes), card, notes)]


def _read_text(file: str, text: str, card: Card, notes: Notes) -> Grid:
    if "\x1b" in text or "\x00" in text:
        notes.assume("Terminal colour codes and NUL characters are left out.")
        text = _TERMINAL_CODES.sub("", text)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if max(map(len, lines)) > LONGEST_LINE:
        raise NoReadingsError(f"{file}: not a table: a line is over {LONGEST_LINE:,} characters")
    if is_sparse(lines):
        return read_sparse(file, lines, notes)
    lines, stamps = without_stamps(lines, notes)
    if names := plotter_names(lines):
        grid = read_plotter(file, lines, names, card, notes)
    else:
        grid = read_delimited(file, lines, card, notes)
    return with_stamps(grid, stamps) if stamps else grid


def _text(path: Path, card: Card, notes: Notes) -> str:
    content = read_bounded(path, MAX_FILE_BYTES)
    encodings = [card.encoding] if card.encoding else ENCODINGS
    matches = from_bytes(content, cp_isolation=encodings, threshold=inf)
    match = min(matches, key=lambda match: match.encoding == CODE_PAGE, default=None)
    if match is None:
        raise NoReadingsError(
            f"{path}: not text in {card.encoding or 'UTF-8, UTF-16 or Windows-1252'}; if it is a "
            'table, name its encoding in a card, as in encoding = "gbk"'
        )
    text = str(match)
    if not text.strip():
        raise EnoseError(f"{path}: the file is empty")
    if match.encoding == CODE_PAGE and not text.isascii() and not card.encoding:
        notes.assume("Text that is not Unicode is read as Windows-1252 (card key: encoding).")
    return text


def _json(path: Path, card: Card, notes: Notes) -> Any:
    text = _text(path, card, notes)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise EnoseError(f"{path}: not valid JSON: {error}") from error
