"""Writing rows as CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterable

from enose_trainer.common.safe_text import spreadsheet_cell


def csv_text(rows: Iterable[Iterable[object]], digits: int = 10) -> str:
    """`rows` as CSV, with `digits` significant digits in each number.

    None and NaN give an empty cell. Text that a spreadsheet would run as a formula gets a `'` in
    front.

    >>> print(csv_text([["=gin", -0.5, None, True]]), end="")
    '=gin,-0.5,,true
    """

    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.{digits}g}"
        return spreadsheet_cell(value) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()
