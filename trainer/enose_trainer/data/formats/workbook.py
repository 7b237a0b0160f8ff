"""Excel and OpenDocument workbooks."""

from dataclasses import replace
from datetime import timedelta
from io import BytesIO
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from enose_trainer.common.limits import MAX_FILE_BYTES
from enose_trainer.data.body import read_body
from enose_trainer.data.card import Card
from enose_trainer.data.grid import Grid, NoReadingsError, Notes
from enose_trainer.data.head import Row, find_head, probes
from enose_trainer.errors import EnoseError


def read_workbook(file: str, content: bytes, card: Card, notes: Notes) -> list[Grid]:
    """The sheets with the same columns as the fullest one. If several, their names are labels."""
    grids, sheet_notes = {}, {}
    sheets = _sheets(file, content)
    for name, rows in sheets.items():
        sheet_notes[name] = Notes()
        try:
            grids[name] = _read_sheet(f"{file}[{name}]", rows, card, sheet_notes[name])
        except NoReadingsError:
            continue
    if not grids:
        raise NoReadingsError(f"{file}: no sheet has a line of readings")
    fullest = max(grids.values(), key=lambda grid: len(grid.lines) * len(grid.columns))
    grids = {name: grid for name, grid in grids.items() if _alike(grid, fullest)}
    for name, rows in sheets.items():
        if name in grids:
            notes.skipped += sheet_notes[name].skipped
            notes.assumptions |= sheet_notes[name].assumptions
        else:
            notes.skip(f"on sheet {name!r}, which is not like the readings", len(rows))
    if len(grids) == 1:
        return [replace(fullest, file=file)]
    return [replace(grid, label=name) for name, grid in grids.items()]


def _alike(grid: Grid, other: Grid) -> bool:
    if grid.headed and other.headed:
        return 2 * len(grid.by_name.keys() & other.by_name.keys()) > len(other.by_name)
    return len(grid.columns) == len(other.columns)


def _sheets(file: str, content: bytes) -> dict[str, list[Row]]:
    try:
        if is_zipfile(BytesIO(content)):
            unpacked = sum(part.file_size for part in ZipFile(BytesIO(content)).infolist())
            if unpacked > MAX_FILE_BYTES:
                raise EnoseError(
                    f"{file}: the workbook unpacks to {unpacked:,} bytes, and the limit is "
                    f"{MAX_FILE_BYTES // 2**20} MiB; save it as CSV"
                )
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = {}
        for name in (s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            top = 1 + (sheet.start or (0, 0))[0]
            rows = [list(map(_text, cells)) for cells in sheet.to_python(preserve_errors=True)]
            sheets[name] = [Row(line, cells) for line, cells in enumerate(rows, top)]
    except (CalamineError, BadZipFile, NotImplementedError, UnicodeError) as error:
        raise EnoseError(f"{file}: cannot read the workbook: {error}") from error
    return sheets


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return (
        repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
    )


def _read_sheet(place: str, rows: list[Row], card: Card, notes: Notes) -> Grid:
    filled = [row for row in rows if any(row.cells)]
    notes.skip("blank", len(rows) - len(filled))
    # The card's decimal mark is for text: a number cell has none of its own.
    card = card.relaxed("decimal").with_hints({"decimal": None})
    head = find_head(place, filled, [row.cells for row in probes(filled)], card, notes)
    return read_body(place, head, (row for row in filled if row.line >= head.start), card, notes)
