"""Reading `DATA` from end to end."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.data.card import NOT_IN_LAYOUT, ROLE_KEYS, Card
from enose_trainer.data.columns import name_columns
from enose_trainer.data.dataset import Dataset, Sample, Shape
from enose_trainer.data.files import Source, find_source, natural_order
from enose_trainer.data.grid import Grid, Notes
from enose_trainer.data.loading import load_grids, match_paths, wanted_files, with_implied
from enose_trainer.data.names import fold, time_unit_of
from enose_trainer.data.roles import Roles, find_roles
from enose_trainer.data.samples import Run, cut_samples, find_runs, label_of
from enose_trainer.data.times import (
    find_rate,
    guess_unit,
    is_clock_text,
    read_seconds,
    refuse_guessed_resampling,
    usual_step,
)
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

TABLE_STEP_S = 600


class TrainedModel(Protocol):
    """What the reader needs to know of a trained nose."""

    @property
    def layout(self) -> Mapping[str, Any]: ...
    @property
    def labels(self) -> tuple[str, ...]: ...


def read_data(
    path: Path | str | Sequence[Path | str],
    groups: Sequence[str] | None = None,
    layout: Mapping[str, Any] | None = None,
    labels: Collection[str] = (),
    *,
    model: TrainedModel | None = None,
    sensors: Sequence[str] | None = None,
) -> Dataset:
    """Read a file, a folder or a data card.

    `groups` keeps only those groups. `layout` is a model's: it lets files without a card read as
    the training data did, and yields to their own card and headers. `labels` are the model's
    too: a file in a folder named for one has that label, unless its own name gives another of
    them. Bad input raises `EnoseError`.
    """
    if not isinstance(path, Path | str):
        if len(path) != 1:
            raise EnoseError("give one file, folder or data card")
        path = path[0]
    if model:
        layout, labels = model.layout, model.labels
    notes = Notes()
    source = find_source(Path(path), notes)
    card = source.card.with_layout(layout or {})
    if labels:  # Whether `1` is written `1.0` depends on the program that saved the file.
        spellings = {k.removesuffix(".0"): k for k in labels} | {k: k for k in labels}
        card = card.with_hints({"labels": spellings | card.labels})
    where = str(source.card_path or path)
    matches = match_paths(source, card, notes)
    loaded = load_grids(source, wanted_files(source, matches, groups), card, notes)
    files = [file for file, _ in loaded]
    card = with_implied(card, loaded[0][1])
    grids = name_columns([grid for _, grid in loaded], card, notes)
    roles = find_roles(grids, card, where, notes)

    from_paths = [matches.get(file, {}) for file in files]
    runs = [find_runs(g, roles, texts, card) for g, texts in zip(grids, from_paths, strict=True)]
    is_table = _is_table(card, roles, grids[0], runs)
    is_labelled = "label_column" in roles.named or any("label" in texts for texts in from_paths)
    # A model's table had a label column, so one without it is unlabelled, whatever its name.
    if not is_labelled and not (is_table and card.label_column):
        for i, text in enumerate(_path_labels(source, loaded, runs, bool(layout), notes)):
            label = label_of(text, grids[i].file, card)
            folder = files[i].resolve().parent.name if labels else ""
            if label not in labels and source.folder_label(files[i]) is None and folder in labels:
                label = folder
            runs[i] = [replace(run, tag=run.tag._replace(label=label)) for run in runs[i]]
    time_units = [None if is_table else _time_unit(grid, roles, card, notes) for grid in grids]
    samples, rows = [], 0
    for grid, grid_runs, unit in zip(grids, runs, time_units, strict=True):
        for sample in cut_samples(grid, grid_runs, roles, unit, card, notes):
            if groups is None or sample.group in groups:
                samples.append(sample)
                rows += len(sample.readings) * grid.lines_per_row
    present = [texts.get("group") for texts in matches.values()]
    _check_groups(where, groups, present + [run.tag.group for part in runs for run in part])
    _check_samples(where, samples, roles)

    rate = None if is_table else find_rate(where, samples, card, notes)
    if rate:
        if layout and not card.states("rate_hz"):
            refuse_guessed_resampling(where, rate, layout)
        samples = [_timed(sample, rate) for sample in samples]
    shape: Shape = "table" if is_table else "sniffs" if card.baseline_s else "clips"
    if shape == "clips":
        notes.assume("The recordings do not start with clean air (card key: baseline_s).")
    if lost := sum(count for reason, count in notes.skipped.items() if reason != "blank"):
        log.warning("%s: skipped %d line(s); `enose inspect` says why", path, lost)
    settled = _settled_keys(card, grids[0], roles, rate, time_units[0], bool(matches))
    return Dataset(
        source=str(path),
        shape=shape,
        channels=roles.channels,
        samples=tuple(samples),
        rate_hz=rate,
        baseline_s=None if is_table else card.baseline_s,
        window_s=None if is_table else card.window_s,
        amount_unit=settled.get("amount_unit", ""),
        rows=rows,
        skipped=dict(notes.skipped),
        assumptions=tuple(notes.assumptions),
        layout=settled,
        rig=card.rig,
    )


def _is_table(card: Card, roles: Roles, grid: Grid, runs: list[list[Run]]) -> bool:
    if card.features_per_sensor:
        return True
    if card.rate_hz or card.baseline_s or card.window_s:
        return False
    amounts_vary = any(len({run.tag.amount for run in part}) > 1 for part in runs)
    if "label_column" not in roles.named and not card.label_column and not amounts_vary:
        return False
    if "time_column" not in roles.named:
        return True
    # A table may be dated. Unlike a log, it changes label on most lines, or they are far apart.
    lengths = [run.stop - run.start for part in runs for run in part]
    clock = grid.by_name[fold(roles.named["time_column"])]
    step_s = usual_step(read_seconds(clock, guess_unit(clock, card)))
    return not 0 < step_s < TABLE_STEP_S or (max(lengths) < 10 and np.median(lengths).item() == 1)


def _path_labels(
    source: Source,
    loaded: list[tuple[Path, Grid]],
    runs: list[list[Run]],
    for_model: bool,
    notes: Notes,
) -> list[str]:
    """Each grid's sheet, sub-folder or file name, or nothing if these only name the amounts.

    Data for a model that is trained already may have a single label, so there they always count.
    """
    folders = [grid.label or source.folder_label(file) or "" for file, grid in loaded]
    tags = [(i, run.tag) for i, part in enumerate(runs) for run in part]
    are_groups = all(tag.group and folders[i].endswith(tag.group) for i, tag in tags)
    if are_groups:
        folders = [""] * len(folders)
    labels = [
        name or file.name.partition(".")[0] for name, (file, _) in zip(folders, loaded, strict=True)
    ]
    if not for_model and any(tag.amount is not None for _, tag in tags):
        one_amount_each = len({(labels[i], tag.amount) for i, tag in tags}) == len(set(labels))
        are_numbered = one_amount_each and any(map(str.isdigit, "".join(labels)))
        if are_groups or are_numbered or len(set(labels)) == 1:
            return []
    origin = "its sheet or sub-folder" if any(folders) else "its name up to the first dot"
    notes.assume(f"A file's label is {origin} (card keys: name_pattern, label_column).")
    return labels


def _time_unit(grid: Grid, roles: Roles, card: Card, notes: Notes) -> str:
    column = grid.by_name.get(fold(roles.named.get("time_column", "")))
    if column is None or is_clock_text(column):
        return "s"
    unit = guess_unit(column, card)
    if not card.states("time_unit") and not time_unit_of(column.name):
        notes.assume(f"Column {column.name!r} counts in {unit} (card key: time_unit).")
    return unit


def _check_groups(where: str, groups: Sequence[str] | None, present: list[str | None]) -> None:
    known = sorted({group for group in present if group is not None}, key=natural_order)
    for group in () if groups is None else groups or ("",):
        if group not in known:
            found = f"its groups are {', '.join(known[:40])}" if known else "it has no groups"
            raise EnoseError(f"{where}: no group is called {group!r}; {found}")


def _check_samples(where: str, samples: list[Sample], roles: Roles) -> None:
    if not samples:
        raise EnoseError(f"{where}: no line of readings is left")
    labels = {sample.label for sample in samples} - {None}
    # Recordings to predict may each have a name of their own, and so a label.
    if len(labels) > MAX_CLASSES and "label_column" in roles.named:
        raise EnoseError(
            f"{where}: has {len(labels)} labels, and the limit is {MAX_CLASSES}; "
            "if they are amounts, name their column with amount_column in a card"
        )


def _timed(sample: Sample, rate: float) -> Sample:
    if sample.time_s is not None:
        return sample
    return replace(sample, time_s=np.arange(len(sample.readings)) / rate)


def _settled_keys(
    card: Card, grid: Grid, roles: Roles, rate: float | None, time_unit: str | None, matched: bool
) -> dict[str, Any]:
    """The card with every guess written out, less what holds for these files alone."""
    sensors: dict[str, list[str]] = {}
    for channel in roles.channels:
        if channel.role == "sensor":
            sensors.setdefault(channel.sensor, []).append(channel.name)
    amounts = grid.by_name.get(fold(roles.named.get("amount_column", "")))
    keys = dict(card) | dict.fromkeys(ROLE_KEYS) | roles.named
    keys |= {
        "name_pattern": card.name_pattern if matched else None,
        "columns": [column.name for column in grid.columns],
        "time_unit": time_unit if "time_column" in roles.named else None,
        "environment": [c.name for c in roles.channels if c.role == "environment"],
        "ignore": roles.ignored,
        "rate_hz": rate,
        "features_per_sensor": None if rate else card.features_per_sensor or 1,
        "amount_unit": card.amount_unit or (amounts.unit if amounts else ""),
        "sensors": sensors,
    }
    return {key: value for key, value in keys.items() if value and key not in NOT_IN_LAYOUT}
