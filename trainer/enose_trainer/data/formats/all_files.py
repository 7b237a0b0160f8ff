"""Parsing all the files of one source."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enose_trainer.common.limits import check_values
from enose_trainer.common.progress import track
from enose_trainer.data.card import Card
from enose_trainer.data.formats import read_file, read_json
from enose_trainer.data.formats.edge_impulse_labels import (
    FILE_NAME,
    Label,
    labels_by_file,
    with_labels,
)
from enose_trainer.data.notes import Notes
from enose_trainer.data.raw_table import Column, EmptyFileError, NoReadingsError, RawTable
from enose_trainer.errors import EnoseError

MAY_BE_PROSE = {".txt", ".log", ".json"}


def read_files(
    files: Sequence[Path], card: Card, where: str, notes: Notes
) -> tuple[list[tuple[Path, RawTable]], Card]:
    """Each table with its file, and `card` with the keys that the files' format implies.

    Empty files, and notes that lie among the data, are left out with a warning.
    """
    found: list[tuple[Path, RawTable]] = []
    left_out: list[NoReadingsError] = []
    values = 0
    for file in track(files, "Reading"):
        try:
            tables = read_file(file, card, notes)
        except NoReadingsError as error:
            if file.suffix.lower() not in MAY_BE_PROSE and not isinstance(error, EmptyFileError):
                raise
            left_out.append(error)
            continue
        keys = tables[0].keys
        card = card.with_hints(
            {key: value for key, value in keys.items() if not getattr(card, key)}
        )
        found += [(file, table) for table in tables]
        values += sum(len(table.lines) * len(table.columns) for table in tables)
        check_values(where, values)
    if not found:
        raise left_out[0]
    for reason in left_out:
        notes.warn(f"Left out {str(reason).rstrip('.')}.")
    found = _without_descriptions(found, notes)
    _check_rigs([table for _, table in found if "rig" in table.keys])
    if any("rig" in table.keys and table.column("label") for _, table in found):
        found = [(file, _with_label_column(table, notes)) for file, table in found]
    has_own_labels = "<label>" in (card.name_pattern or "") and card.states("name_pattern")
    return found if has_own_labels else _with_listed_labels(found, card, notes), card


def _without_descriptions(
    found: list[tuple[Path, RawTable]], notes: Notes
) -> list[tuple[Path, RawTable]]:
    """Among other files, a JSON file that shares almost none of their columns describes them."""
    names = {key for file, table in found if file.suffix != ".json" for key in table.by_name}
    kept = []
    for file, table in found:
        is_alike = not names or 2 * len(names & {*table.by_name}) >= len(table.columns)
        if file.suffix == ".json" and not is_alike:
            notes.warn(f"Left out {file}: its keys are not the columns of the other files.")
        else:
            kept.append((file, table))
    return kept


def _check_rigs(tables: list[RawTable]) -> None:
    """Files that describe their sensors, as Bosch's do, must all describe the same ones."""
    for table in tables:
        rig, first = table.keys["rig"], tables[0].keys["rig"]
        aspects = {
            "chip": list(rig["sensors"]) != list(first["sensors"]),
            "heater profile": rig["sensors"] != first["sensors"],
            "duty cycle": rig.get("duty_cycle") != first.get("duty_cycle"),
        }
        if differs := next((aspect for aspect, is_other in aspects.items() if is_other), None):
            raise EnoseError(
                f"{table.file}: was recorded with another {differs} than {tables[0].file}, so "
                "their readings cannot be used together"
            )


def _with_label_column(table: RawTable, notes: Notes) -> RawTable:
    """A Bosch file in which no label was ever set has no label column, and the others have one."""
    if table.column("label"):
        return table
    notes.warn(f"No label was set in {table.file}, so its readings have none.")
    empty = Column.of_text("label", [""] * len(table.lines))
    return replace(table, columns=(*table.columns, empty))


def _with_listed_labels(
    found: list[tuple[Path, RawTable]], card: Card, notes: Notes
) -> list[tuple[Path, RawTable]]:
    """Add the labels of an `info.labels` that lies in the files' folder, or in the one above."""
    paths = [os.path.abspath(file) for file, _ in found]
    labels: dict[str, Label] = {}
    for info in sorted({folder / FILE_NAME for path in paths for folder in Path(path).parents[:2]}):
        if info.is_file():
            labels |= labels_by_file(info, read_json(info, card))
    if labels.keys().isdisjoint(paths):
        return found
    notes.note("The labels come from Edge Impulse's info.labels.")
    own = (labels.get(path, Label()) for path in paths)
    return [(f, with_labels(t, f, label)) for (f, t), label in zip(found, own, strict=True)]
