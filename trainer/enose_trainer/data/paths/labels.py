"""The label of a file that has no label column: its sheet, its sub-folder or its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from enose_trainer.data.card import Card
from enose_trainer.data.notes import Notes, card_line, listed, question
from enose_trainer.data.paths.search import SPLIT_FOLDERS, Source

WHOLE_NAME = r"(?P<label>[^/.]+)[^/]*$"
REPEAT_PATTERNS = (
    r"(?P<label>[^/.]+?)(?:[-_ ]+\(?\d|\.)[^/]*$",  # co2_01.csv
    r"(?P<label>[^\W\d_][^/.\d]*?)[-_ (]*[\d.][^/]*$",  # mint3.csv and 03_mint.csv
)
_DEFAULT_SHEET = re.compile(
    r"(sheet|tabelle|feuille?|hoja|foglio|planilha|blad|arkusz|list|лист|工作表|シート) ?\d*.*",
    re.I,
)


def _stem(file: Path) -> str:
    return file.name.partition(".")[0]


def _without_numbers(name: str) -> str:
    """`mint 2` and `mint-05-03` give `mint`."""
    return re.sub(r"^[\d\W_]+|[\d\W_]+$", "", name).casefold()


def place_labels(
    source: Source, files: Sequence[Path], sheets: Sequence[str | None], card: Card
) -> list[str | None]:
    """For each table, the label that its sheet or its folder gives, or None.

    Sheets that are only numbered, as `Sheet1` and `Sheet2` are, give no label.
    """
    sheets_of = defaultdict(set)
    for file, sheet in zip(files, sheets, strict=True):
        sheets_of[file].add(_without_numbers(sheet or ""))
    folders = _named_folders(source)

    def label(file: Path, sheet: str | None) -> str | None:
        is_numbered = len(sheets_of[file]) == 1 or _DEFAULT_SHEET.fullmatch(sheet or "")
        if sheet and (sheet in card.labels or not is_numbered):
            return sheet
        return source.sub_folder(file) or folders.get(file)

    return list(map(label, files, sheets))


def _named_folders(source: Source) -> dict[Path, str]:
    """The folder of each file, if several folders were given and their files are only numbered."""
    stems = defaultdict(set)
    for file, top in source.files.items():
        stems[top.resolve()].add(_stem(file))
    are_all_alike = len(set().union(*stems.values())) == 1

    def are_numbered(own: set[str]) -> bool:
        words = set(map(_without_numbers, own))
        return words == {""} or (len(words) == 1 and (len(own) > 1 or are_all_alike))

    names = {top.name for top in stems}
    if len(names) < 2 or names & SPLIT_FOLDERS or not all(map(are_numbered, stems.values())):
        return {}
    return {file: top.resolve().name for file, top in source.files.items()}


def labels_for_model(
    files: Sequence[Path], places: Sequence[str | None], card: Card, known: Collection[str]
) -> list[str]:
    """Each table's label. Of the names in a path, one that the model knows is preferred."""
    folded = {label.casefold() for label in (*known, *card.labels)}

    def label(file: Path, place: str | None) -> str:
        stem = _stem(file)
        repeats = (re.search(pattern, file.name) for pattern in REPEAT_PATTERNS)
        names = [stem, *(found["label"] for found in repeats if found), file.resolve().parent.name]
        return place or next((name for name in names if name.casefold() in folded), stem)

    return list(map(label, files, places))


def labels_for_training(
    where: str,
    files: Sequence[Path],
    places: Sequence[str | None],
    sheets: Sequence[str | None],
    groups: Sequence[set[str | None]],
    amounts: Sequence[set[object]],
    card: Card,
    notes: Notes,
) -> list[str] | None:
    """Each table's label, or None if the paths only number the files or repeat their groups.

    `groups` and `amounts` hold those that occur in each table.
    """

    def are_groups(names: Sequence[str | None]) -> bool:
        pairs = {(name, group) for name, own in zip(names, groups, strict=True) for group in own}
        return all(name and group and group in name for name, group in pairs)

    if are_groups(places):
        places = [None] * len(places)
    labels = [place or _stem(file) for file, place in zip(files, places, strict=True)]
    distinct = set(labels)
    if any(own - {None} for own in amounts):
        pairs = {
            (label, amount) for label, own in zip(labels, amounts, strict=True) for amount in own
        }
        name_amounts = len(pairs) == len(distinct) and re.search(r"\d", "".join(distinct))
        are_numbered = len(set(map(_without_numbers, distinct))) == 1
        if name_amounts or are_numbered or are_groups(labels):
            return None
    _ask_about_sheets(where, [s for s, p in zip(sheets, places, strict=True) if s and s == p], card)
    named = sorted({file for file, place in zip(files, places, strict=True) if not place})
    if not card.labels and _are_repeats(where, named, notes):
        return None
    origin = "its sheet or sub-folder" if any(places) else "its name up to the first dot"
    notes.guess(f"A file's label is {origin} (card keys: name_pattern, label_column).")
    return labels


def _ask_about_sheets(where: str, sheets: list[str], card: Card) -> None:
    joined = {sheet: re.sub(r"[\W_]*\d[\d\W_]*$", "", sheet) or sheet for sheet in sheets}
    if not card.labels and len(set(joined.values())) < len(joined):
        raise question(
            where,
            f"The sheets {listed(map(repr, joined), 4)} look like numbered repeats.",
            {
                "they are repeats": card_line("labels", joined),
                "each sheet is a label": card_line("labels", {sheet: sheet for sheet in joined}),
            },
        )


def _are_repeats(where: str, files: list[Path], notes: Notes) -> bool:
    """Whether the names only number the files. If they number several labels, ask the user."""
    counts = Counter(map(_stem, files))
    if len(counts) < 2 or len(counts) < len({file.name for file in files}):
        return False  # Names such as `wine1.2.csv` already set the label apart from the number.
    names = listed((file.name for file in files), 4)
    own_labels = card_line("name_pattern", WHOLE_NAME)
    for pattern in REPEAT_PATTERNS:
        found = [re.search(pattern, file.name) for file in files]
        labels = {match["label"] for match in found if match}
        if all(found) and 1 < len(labels) < len(counts):
            raise question(
                where,
                f"The file names {names} look like numbered repeats.",
                {
                    f"the labels are {listed(sorted(labels))}": card_line("name_pattern", pattern),
                    "each name is a label": own_labels,
                },
            )
    if len(set(map(_without_numbers, counts))) > 1:
        return False
    notes.warn(
        f"The files have no labels, because their names differ only in numbers: {names}. Put the "
        f"files of each label in a folder of that name. If each name is a label, add {own_labels} "
        "to a card."
    )
    return True
