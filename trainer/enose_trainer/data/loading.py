"""Choosing among a source's files by their paths, and loading them."""

import logging
from collections.abc import Sequence
from pathlib import Path

from enose_trainer.common.limits import MAX_VALUES
from enose_trainer.common.progress import track
from enose_trainer.data.card import Card
from enose_trainer.data.files import Source
from enose_trainer.data.formats import read_file
from enose_trainer.data.grid import Grid, NoReadingsError, Notes
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

MAY_BE_PROSE = {".txt", ".log", ".json"}


def match_paths(source: Source, card: Card, notes: Notes) -> dict[Path, dict[str, str]]:
    """What `name_pattern` finds in each path. A model's pattern counts only if it fits them all."""
    if card.name_pattern is None:
        return {}
    matches = {}
    for file in source.files:
        found = source.match(card.name_pattern, file)
        if found is None and card.states("name_pattern"):
            raise EnoseError(
                f"{source.card_path}: key 'name_pattern' does not match {source.relative(file)}"
            )
        if found is None:
            return {}
        matches[file] = found
    if not card.states("name_pattern"):
        notes.assume("The files are named like the training data (card key: name_pattern).")
    return matches


def wanted_files(
    source: Source, matches: dict[Path, dict[str, str]], groups: Sequence[str] | None
) -> list[Path]:
    """The files, without those whose path shows that they are in an unwanted group."""
    named = {file: texts["group"] for file, texts in matches.items() if "group" in texts}
    wanted = [f for f in source.files if groups is None or f not in named or named[f] in groups]
    return wanted or source.files[:1]


def load_grids(
    source: Source, files: list[Path], card: Card, notes: Notes
) -> list[tuple[Path, Grid]]:
    """Each grid with its file. Notes that lie among the data are passed over, aloud."""
    loaded, values = [], 0
    passed_over: list[NoReadingsError] = []
    for file in track(files, "Reading"):
        try:
            grids = read_file(file, card, notes)
        except NoReadingsError as error:
            if file.suffix.lower() not in MAY_BE_PROSE:
                raise
            passed_over.append(error)
            continue
        card = with_implied(card, grids[0])
        loaded += [(file, grid) for grid in grids]
        values += sum(len(grid.lines) * len(grid.columns) for grid in grids)
        if values > MAX_VALUES:
            raise EnoseError(f"{source.root}: has more than the limit of {MAX_VALUES:,} values")
    if not loaded:
        raise passed_over[0]
    for reason in passed_over:
        log.warning("left out %s", reason)
        notes.assume(f"Left out {reason}.")
    return loaded


def with_implied(card: Card, grid: Grid) -> Card:
    """`card` with the keys that the format of `grid` implies."""
    return card.with_hints({k: value for k, value in grid.keys.items() if not getattr(card, k)})
