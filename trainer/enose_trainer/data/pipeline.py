"""`read_data`: from the `DATA` arguments of a command to one data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enose_trainer.common.limits import check_samples, check_values
from enose_trainer.data.combining import combine
from enose_trainer.data.dataset import Dataset
from enose_trainer.data.formats import refuse_too_many_values
from enose_trainer.data.matching import TrainedModel, match_model, with_labels
from enose_trainer.data.notes import Notes, listed
from enose_trainer.data.paths.search import find_sources, natural_order
from enose_trainer.data.samples.spelling import common_spellings
from enose_trainer.data.source_reader import SourceReader
from enose_trainer.errors import EnoseError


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
    paths = as_paths(data)
    notes, name = Notes(), listed(map(str, paths), 3)
    sources = find_sources(paths, notes)
    refuse_too_many_values(name, [file for source in sources for file in source.files])
    parts: list[Dataset] = []
    present: set[str] = set()
    for source in sources:
        reader = SourceReader(source, None if sources[1:] else name, model, sensors or (), notes)
        if part := reader.read(groups):
            parts.append(part)
        present |= reader.present
        check_values(name, sum(sample.readings.size for own in parts for sample in own.samples))
    _check_groups(name, groups, present)
    if not parts:
        raise EnoseError(f"{name}: no line of readings is left")
    dataset = parts[0]
    if len(parts) > 1:
        dataset = combine(parts, notes)
        check_samples(
            name, len(dataset.samples), len(dataset.channels) * (dataset.shape == "table")
        )
        labels = Counter(sample.label for sample in dataset.samples if sample.label)
        fixed = [label for source in sources for label in source.card.labels.values()]
        changes = common_spellings(
            labels, [*fixed, *(model.labels if model else ())], "label", notes
        )
        dataset = with_labels(dataset, changes)
    notes.show()
    dataset = replace(
        dataset, source=name, skipped=dict(notes.skipped), assumptions=tuple(notes.assumptions)
    )
    return match_model(dataset, model) if model else dataset


def as_paths(data: Path | str | Sequence[Path | str]) -> list[Path]:
    """One path or several, as a list."""
    paths = [Path(path) for path in ([data] if isinstance(data, Path | str) else data)]
    if not paths:
        raise EnoseError("name at least one file, folder or data card to read")
    return paths


def _check_groups(where: str, groups: Sequence[str] | None, present: set[str]) -> None:
    for group in () if groups is None else groups or ("",):
        if group not in present:
            known = listed(sorted(present, key=natural_order), 40)
            found = f"its groups are {known}" if known else "it has no groups"
            raise EnoseError(f"{where}: no group is called {group!r}; {found}")
