"""`read_data`, and the steps that it takes from files to a data set."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from enose_trainer.common.limits import MAX_CLASSES, MAX_SAMPLES, MAX_TABLE_VALUES
from enose_trainer.common.safe_text import checked_name
from enose_trainer.data.card import NOT_IN_LAYOUT, ROLE_KEYS, Card
from enose_trainer.data.columns.channel_list import (
    check_tables,
    keep_channels,
    keep_sensors,
    list_channels,
)
from enose_trainer.data.columns.codes import find_models_label, judge_codes
from enose_trainer.data.columns.naming import name_columns
from enose_trainer.data.columns.reshaping import ask_about_rows, widen
from enose_trainer.data.columns.roles import Roles, explain_roles, guess_roles
from enose_trainer.data.columns.time import Times, read_times, usual_step
from enose_trainer.data.combining import combine
from enose_trainer.data.dataset import Amount, Channel, Dataset, DutyCycle, Sample, Shape
from enose_trainer.data.formats import check_values, read_file, refuse_too_many_values
from enose_trainer.data.formats.all_files import read_files
from enose_trainer.data.matching import TrainedModel, match_model, with_names
from enose_trainer.data.names import strip_unit
from enose_trainer.data.notes import Notes, card_line, listed, question
from enose_trainer.data.paths.labels import labels_for_model, labels_for_training, place_labels
from enose_trainer.data.paths.search import Source, find_sources, natural_order
from enose_trainer.data.raw_table import RawTable
from enose_trainer.data.samples.cutting import Cutter
from enose_trainer.data.samples.missing import ask_about_codes
from enose_trainer.data.samples.order import find_clock, periods
from enose_trainer.data.samples.spelling import common_spellings
from enose_trainer.data.samples.tags import (
    Run,
    TagColumns,
    find_runs,
    find_tag_columns,
    renamed_label,
)
from enose_trainer.data.samples.timing import (
    find_rate,
    is_newest_first,
    refuse_guessed_resampling,
    with_times,
)
from enose_trainer.errors import EnoseError

TABLE_STEP_S = 600


def read_data(
    data: Path | str | Sequence[Path | str],
    groups: Sequence[str] | None = None,
    *,
    model: TrainedModel | None = None,
    sensors: Sequence[str] | None = None,
) -> Dataset:
    """Read files, folders or data cards into one data set.

    Each guess is logged to the logger `enose`, and is kept in `Dataset.assumptions`.

    Parameters:
        data: A file, a folder or a data card, or several of them.
        groups: The groups to keep. By default, all are kept.
        model: A trained `Nose`. Files without a card are then read as its training data was, and
            they need only its channels. Labels get its spelling, and amounts get its units.
        sensors: The gas sensors to keep. The files need not have any others.

    Raises:
        EnoseError: If the data is faulty, or if it can be read in more than one way. In that
            case the message gives the line to add to a card.
    """
    paths = [Path(path) for path in ([data] if isinstance(data, Path | str) else data)]
    if not paths:
        raise EnoseError("name at least one file, folder or data card to read")
    notes, name = Notes(), listed(map(str, paths), 3)
    sources = find_sources(paths, notes)
    refuse_too_many_values(name, [file for source in sources for file in source.files])
    parts: list[Dataset] = []
    present: set[str] = set()
    for source in sources:
        reader = _Reader(source, name if len(sources) == 1 else None, model, notes)
        if part := reader.read(groups, sensors or (), present):
            parts.append(part)
        check_values(name, sum(sample.readings.size for own in parts for sample in own.samples))
    _check_groups(name, groups, present)
    if not parts:
        raise EnoseError(f"{name}: no line of readings is left")
    dataset = combine(parts, notes)
    _check_size(name, len(dataset.samples), len(dataset.channels) * (dataset.shape == "table"))
    fixed = {label for source in sources for label in source.card.labels.values()}
    for role, keep in (("label", fixed | set(model.labels if model else ())), ("group", set())):
        names = (getattr(sample, role) for sample in dataset.samples)
        dataset = with_names(dataset, role, common_spellings(names, keep, role, notes))
    notes.show()
    dataset = replace(
        dataset, source=name, skipped=dict(notes.skipped), assumptions=tuple(notes.assumptions)
    )
    return match_model(dataset, model) if model else dataset


@dataclass
class _Part:
    """One raw table, and what is known of it so far."""

    file: Path
    table: RawTable
    from_path: dict[str, str]
    place_label: str | None = None
    times: Times = field(default_factory=Times)
    runs: Sequence[Run] = ()


class _Reader:
    """Reads the files of one source. Each method is one step."""

    def __init__(
        self, source: Source, name: str | None, model: TrainedModel | None, notes: Notes
    ) -> None:
        self.source, self.model, self.notes = source, model, notes
        self.name = name or str(source.card_path or listed(map(str, source.files), 1))
        self.where = str(source.card_path or self.name)
        self.card = source.card.with_layout(_models_layout(model)) if model else source.card

    def read(
        self, groups: Sequence[str] | None, sensors: Collection[str], present: set[str]
    ) -> Dataset | None:
        """The samples in `groups`, or None if there are none. All groups are added to `present`."""
        from_paths = self._match_paths()
        present |= {texts["group"] for texts in from_paths.values() if "group" in texts}
        parts = self._parse(from_paths, groups)
        header = [column.name for column in parts[0].table.columns]
        has_headers = all(part.table.has_header for part in parts)
        parts = self._reshape(parts)
        roles, channels = self._give_roles(parts, sensors)
        tags = find_tag_columns(roles, self.card, self.where)
        self._find_runs(parts, roles, tags)
        is_table = self._is_table(parts, roles)
        self._label_by_path(parts, roles, is_table)
        self._check_labels(parts, roles, channels)
        present |= {run.tag.group for part in parts for run in part.runs if run.tag.group}
        _check_size(self.where, sum(len(part.runs) for part in parts), 0)
        if is_table:
            _check_size(self.where, sum(len(part.table.lines) for part in parts), len(channels))
        keys = _settled_keys(
            self.card, roles, channels, tags, parts[0].times.unit, any(from_paths.values())
        )
        time_column = roles.one("time_column")
        del roles  # It holds every column, and each table is to be freed once it is cut.
        dataset = self._cut(
            parts, Cutter(channels, is_table, time_column, self.card, self.notes), groups
        )
        if not dataset.samples:
            return None
        keys["columns"] = header
        return self._finish(replace(dataset, has_headers=has_headers), tags, keys)

    def _match_paths(self) -> dict[Path, dict[str, str]]:
        """What `name_pattern` finds in each path. A model's pattern counts only if it fits all."""
        card, files = self.card, list(self.source.files)
        found = self.source.search(card.name_pattern, files) if card.name_pattern else [None]
        if card.name_pattern and card.states("name_pattern") and None in found:
            unmatched = self.source.relative(files[found.index(None)])
            raise EnoseError(f"{self.where}: key 'name_pattern' does not match {unmatched}")
        if None in found:
            found = [None] * len(files)
        elif not card.states("name_pattern"):
            self.notes.guess("The files are named like the training data (card key: name_pattern).")
        return {file: texts or {} for file, texts in zip(files, found, strict=True)}

    def _parse(
        self, from_paths: dict[Path, dict[str, str]], groups: Sequence[str] | None
    ) -> list[_Part]:
        """Parse the files, except those whose path shows that their group is not wanted."""
        files = list(from_paths)
        if groups is not None and not self.card.group_by:
            files = [
                f for f in files if from_paths[f].get("group", groups[:1]) in (*groups, groups[:1])
            ] or files[:1]
        found, self.card = read_files(files, self.card, self.where, self.notes)
        tables = [table for _, table in found]
        if self.card.transpose is None and not (self.card.columns or self.card.features_per_sensor):
            ask_about_rows(tables[0])
        tables = name_columns(tables, self.card, self._neighbours, self.notes)
        return [_Part(f, table, from_paths[f]) for (f, _), table in zip(found, tables, strict=True)]

    def _neighbours(self) -> list[RawTable]:
        """The tables of a few more files that the card describes."""
        tables = []
        others = self.source.others or tuple(self.source.files)
        for file in {*others[:2], *others[-2:]}:
            with suppress(EnoseError):
                tables += read_file(file, self.card, Notes())
        return tables

    def _reshape(self, parts: list[_Part]) -> list[_Part]:
        if not self.card.channel_column:
            return parts
        return [replace(p, table=t) for p in parts for t in widen(p.table, self.card, self.notes)]

    def _give_roles(
        self, parts: list[_Part], sensors: Collection[str]
    ) -> tuple[Roles, tuple[Channel, ...]]:
        card, where, notes = self.card, self.where, self.notes
        tables, files = [part.table for part in parts], [part.file for part in parts]
        places = place_labels(self.source, files, [table.sheet for table in tables], card)
        for part, place in zip(parts, places, strict=True):
            part.place_label = place
        roles = guess_roles(tables, card, sensors, where, notes)
        if self.model:
            find_models_label(roles, self.model.labels, notes)
        else:
            by_path = [
                p.from_path.get("label") or p.place_label or p.file.name.partition(".")[0]
                for p in parts
            ]
            is_open = not card.states("label_column") and "label" not in parts[0].from_path
            judge_codes(tables, roles, by_path, is_open, card, where, notes)
        channels = list_channels(roles, card, where)
        if sensors:
            channels = keep_sensors(channels, sensors, roles, self.name)
        if self.model:
            needed = roles.find([channel.name for channel in self.model.frontend.channels])
            channels = channels if None in needed else keep_channels(channels, needed, roles)
        explain_roles(roles, notes)
        optional = ("date_column", "amount_column") if self.model else ("date_column",)
        check_tables(tables, roles.having("sensor", *(k for k in ROLE_KEYS if k not in optional)))
        ask_about_codes(roles, card, where, notes)
        return roles, channels

    def _find_runs(self, parts: list[_Part], roles: Roles, tags: TagColumns) -> None:
        card, notes = self.card, self.notes
        time, date = roles.one("time_column"), roles.one("date_column")
        every = read_times([part.table for part in parts], time, date, card, notes)
        for part, times in zip(parts, every, strict=True):
            if is_newest_first(times.seconds):
                notes.guess(
                    "The newest line comes first, so the lines are read from the bottom up."
                )
                part.table, times = part.table.take(slice(None, None, -1)), times.reversed()
            texts = part.from_path
            if card.group_by == "file":
                inner = part.table.file.removeprefix(str(part.file))
                texts = texts | {"group": self.source.relative(part.file) + inner}
            part.times = times
            part.runs = find_runs(
                part.table, tags, texts, periods(part.table, times, card), card, notes
            )

    def _is_table(self, parts: list[_Part], roles: Roles) -> bool:
        """Whether each row is a sample of its own, and not a reading of a recording."""
        card = self.card
        if card.features_per_sensor:
            return True
        if (
            card.rate_hz
            or card.baseline_s
            or card.window_s
            or card.start_marker
            or card.stop_marker
        ):
            return False
        amounts_vary = any(len({run.tag.amount for run in part.runs}) > 1 for part in parts)
        if not roles.having("label_column") and not card.label_column and not amounts_vary:
            return False
        if (seconds := parts[0].times.seconds) is None:
            return True
        # A table may be dated. Unlike a log, it changes label on most lines, or they are far apart.
        lengths = [run.stop - run.start for part in parts for run in part.runs]
        changes_often = max(lengths) < 10 and np.median(lengths).item() == 1
        return changes_often or not 0 < usual_step(seconds) < TABLE_STEP_S

    def _label_by_path(self, parts: list[_Part], roles: Roles, is_table: bool) -> None:
        card, model = self.card, self.model
        if card.label_column == "" and card.states("label_column"):
            for part in parts:
                part.runs = [run._replace(tag=run.tag._replace(label=None)) for run in part.runs]
            return
        if roles.having("label_column") or any("label" in part.from_path for part in parts):
            return
        # If a model's table had a label column, a table without it has no labels.
        if (is_table and card.label_column) or (model and not model.labels):
            return
        files, places = [part.file for part in parts], [part.place_label for part in parts]
        labels = (
            labels_for_model(files, places, card, model.labels)
            if model
            else labels_for_training(
                self.where,
                files,
                places,
                [part.table.sheet for part in parts],
                [{run.tag.group for run in part.runs} for part in parts],
                [{run.tag.amount for run in part.runs} for part in parts],
                card,
                self.notes,
            )
        )
        for part, text in zip(parts, labels or (), strict=False):
            label = renamed_label(checked_name(text, part.table.file), card)
            part.runs = [run._replace(tag=run.tag._replace(label=label)) for run in part.runs]

    def _check_labels(self, parts: list[_Part], roles: Roles, channels: Sequence[Channel]) -> None:
        """Ask about labels that look like amounts, and show text that may be garbled."""
        tags = {run.tag for part in parts for run in part.runs}
        labels = {tag.label for tag in tags if tag.label}
        if name := roles.one("label_column"):
            numbers = np.concatenate([column.numbers for column in roles.columns[name]])
            are_measured = np.isfinite(numbers).all() and (numbers % 1 != 0).any()
            if len(labels) > MAX_CLASSES:
                raise EnoseError(
                    f"{self.where}: has {len(labels)} labels, and the limit is {MAX_CLASSES}. If "
                    f"they are amounts, add {card_line('amount_column', name)} to a card."
                )
            if (
                are_measured
                and name not in roles.certain
                and len(labels) > max(8, len(numbers) / 3)
            ):
                raise question(
                    self.where,
                    f"Column {name!r} holds {len(labels)} different numbers.",
                    {
                        "they are amounts": card_line("amount_column", name),
                        "they are labels": card_line("label_column", name),
                    },
                )
        if code_page := next(filter(None, (part.table.code_page for part in parts)), None):
            from_paths = {text for part in parts for text in part.file.parts}
            texts = [*sorted(labels | {tag.group or "" for tag in tags}), *roles.role]
            texts += [channel.unit for channel in channels]
            if shown := [
                t for t in dict.fromkeys(texts) if not t.isascii() and t not in from_paths
            ]:
                self.notes.warn(
                    f"The text is not Unicode, so it is read as {code_page}. That gives "
                    f"{listed(map(repr, shown))}. If this is garbled, name the right encoding, as "
                    f"in {card_line('encoding', 'gbk')} (card key: encoding)."
                )

    def _cut(self, parts: list[_Part], cutter: Cutter, groups: Sequence[str] | None) -> Dataset:
        """Turn `parts` into samples. The list is emptied on the way, which frees its memory."""
        clock, moments = find_clock(
            [self.source.relative(part.file) for part in parts],
            [part.runs[0].tag.group for part in parts],
            [part.times for part in parts],
            self.card,
        )
        samples: list[Sample] = []
        rows = 0
        parts.reverse()
        while parts:
            part = parts.pop()
            table = part.table
            own = np.broadcast_to(moments.pop(0), len(table.lines)) if clock else None
            for sample in cutter.cut(table, part.runs, part.times.seconds, own):
                if groups is None or sample.group in groups:
                    samples.append(sample)
                    rows += len(sample.readings) * table.lines_per_row
                    _check_size(self.where, len(samples), 0)
        cutter.gaps.tell(self.notes)
        shape: Shape = "table" if cutter.is_table else "sniffs" if self.card.baseline_s else "clips"
        return Dataset(self.name, shape, cutter.channels, tuple(samples), rows=rows, clock=clock)

    def _finish(self, dataset: Dataset, tags: TagColumns, keys: dict[str, Any]) -> Dataset:
        """Add the rate, the amounts' names and what the card says about the recordings."""
        card = self.card
        if dataset.shape == "table":
            keys = {k: v for k, v in keys.items() if k not in ("rate_hz", "baseline_s", "window_s")}
            keys["features_per_sensor"] = card.features_per_sensor or 1
        else:
            keys["rate_hz"] = rate = find_rate(self.where, dataset.samples, card, self.notes)
            if self.model and not card.states("rate_hz"):
                refuse_guessed_resampling(self.where, rate, self.model.layout)
            samples = tuple(with_times(dataset.samples, rate))
            dataset = replace(
                dataset,
                samples=samples,
                rate_hz=rate,
                baseline_s=card.baseline_s,
                window_s=card.window_s,
            )
        if dataset.shape == "clips":
            self.notes.note("The recordings do not start with clean air (card key: baseline_s).")
        amounts = tuple(Amount(strip_unit(name), unit) for name, unit in tags.amounts.items())
        single = (
            amounts[0]
            if len(amounts) == 1
            else Amount("amount", "" if amounts else "".join(card.listed("amount_unit")))
        )
        return replace(
            dataset,
            amount_name=single.name,
            amount_unit=single.unit,
            mixture=amounts if len(amounts) > 1 else (),
            layout=keys,
            rig=card.rig,
            duty_cycle=_duty_cycle(card),
            chip=_chip(card),
        )


def _models_layout(model: TrainedModel) -> dict[str, Any]:
    """The model's layout, in which the channels that the model reads are sure to be channels."""
    layout = dict(model.layout)
    sensors: dict[str, list[str]] = {}
    for channel in model.frontend.channels:
        if channel.role == "sensor":
            sensors.setdefault(channel.sensor, []).append(channel.name)
    environment = [c.name for c in model.frontend.channels if c.role == "environment"]
    if len(model.amounts) > 1:
        layout.setdefault("amount_column", [amount.name for amount in model.amounts])
    return {"environment": environment} | layout | {"sensors": sensors or layout.get("sensors", {})}


def _duty_cycle(card: Card) -> DutyCycle | None:
    match card.duty_cycle or card.rig.get("duty_cycle"):
        case {"scans": int(scans), "sleeps": int(sleeps)} if scans > 0 and sleeps > 0:
            return DutyCycle(scans, sleeps)
    return None


def _chip(card: Card) -> str | None:
    sensors = card.rig.get("sensors")
    described = sensors.values() if isinstance(sensors, dict) else ()
    drivers = [own.get("driver") for own in described if isinstance(own, dict)]
    return next((chip for chip in ("bme690", "bme688") if chip in drivers), None)


def _check_groups(where: str, groups: Sequence[str] | None, present: set[str]) -> None:
    for group in () if groups is None else groups or ("",):
        if group not in present:
            known = listed(sorted(present, key=natural_order), 40)
            found = f"its groups are {known}" if known else "it has no groups"
            raise EnoseError(f"{where}: no group is called {group!r}; {found}")


def _check_size(where: str, samples: int, table_channels: int) -> None:
    if samples > MAX_SAMPLES:
        raise EnoseError(f"{where}: has more than the limit of {MAX_SAMPLES:,} samples")
    if samples * table_channels > MAX_TABLE_VALUES:
        raise EnoseError(f"{where}: has more than the limit of {MAX_TABLE_VALUES:,} table values")


def _settled_keys(
    card: Card,
    roles: Roles,
    channels: Sequence[Channel],
    tags: TagColumns,
    time_unit: str,
    uses_pattern: bool,
) -> dict[str, Any]:
    """The card with every guess written out, without the keys that fit only these files."""
    sensors: dict[str, list[str]] = {}
    for channel in channels:
        if channel.role == "sensor":
            sensors.setdefault(channel.sensor, []).append(channel.name)

    def one_or_more(names: Sequence[str]) -> object:
        return names[0] if len(names) == 1 else list(names)

    keys = dict(card) | {key: one_or_more(roles.having(key)) for key in ROLE_KEYS}
    keys |= {
        "name_pattern": card.name_pattern if uses_pattern else None,
        "amount_column": one_or_more(list(tags.amounts)),
        "amount_unit": one_or_more([*tags.amounts.values()] or card.listed("amount_unit")),
        "time_unit": time_unit if roles.having("time_column") else None,
        "environment": roles.having("environment"),
        "ignore": [
            n for n, r in roles.role.items() if r not in ("sensor", "environment", *ROLE_KEYS)
        ],
        "sensors": sensors,
    }
    # These answers to a question are empty or false, and they must still be kept.
    answers = {"missing": [], "transpose": False, "label_column": ""}
    kept = {key: value for key, value in answers.items() if getattr(card, key) == value}
    return kept | {key: value for key, value in keys.items() if value and key not in NOT_IN_LAYOUT}
