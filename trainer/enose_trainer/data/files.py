"""From `DATA` to a card and a list of files, and what each file's path says."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

import regex

from enose_trainer.common.limits import MAX_FILES
from enose_trainer.common.toml_file import load_toml
from enose_trainer.data.card import Card
from enose_trainer.data.formats import SUFFIXES
from enose_trainer.data.grid import Notes
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

CARD_NAME = "dataset.toml"
LEVELS_UP = 3
PATTERN_TIMEOUT_S = 1.0
SPLIT_FOLDERS = {"train", "training", "test", "testing", "validation"}
_ESCAPE = re.compile(r"\[([*?[])\]")
_NEVER_DATA = re.compile(
    r"(\.|~\$|__MACOSX).*|(readme|licen[cs]e|copying|changelog|requirements)(\..*)?"
    r"|.*\.(toml|enose|html|md|bmelabelinfo)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    """`name_pattern` is searched in paths relative to `root`, and labels are folders of `top`."""

    card: Card
    card_path: Path | None
    root: Path
    top: Path
    files: list[Path]

    def relative(self, file: Path) -> str:
        try:
            return Path(os.path.relpath(file, self.root)).as_posix()
        except ValueError:  # on another drive
            return file.as_posix()

    def match(self, pattern: str, file: Path) -> dict[str, str] | None:
        """The named groups of `pattern` in the path of `file`, or None if it does not match."""
        try:
            found = regex.search(pattern, self.relative(file), timeout=PATTERN_TIMEOUT_S)
        except TimeoutError as error:
            raise EnoseError(
                f"{file}: name_pattern takes too long to match; simplify it"
            ) from error
        return None if found is None else {k: v for k, v in found.groupdict().items() if v}

    def folder_label(self, file: Path) -> str | None:
        """The sub-folder that holds `file`, passing over those named like `training`."""
        folders = Path(os.path.relpath(file, self.top)).parent.parts
        return next((name for name in folders if name.lower() not in SPLIT_FOLDERS), None)


def find_source(path: Path, notes: Notes) -> Source:
    """The files that `path` means, in natural order, and the card that describes them."""
    if not path.exists():
        raise EnoseError(f"{path}: no such file or folder")
    if path.is_dir() and (path / CARD_NAME).exists():
        return _card_source(path / CARD_NAME, notes)
    if not path.is_dir() and path.suffix.lower() == ".toml":
        return _card_source(path, notes)
    if path.suffix == ".bmelabelinfo":
        return find_source(path.with_suffix(".bmerawdata"), notes)
    root, files = (path, _data_files(path, notes)) if path.is_dir() else (path.parent, [path])
    if covering := _covering_source(root, files):
        notes.assume(f"The card {covering.card_path} describes these files.")
        top = root if any(file.parent != root for file in files) else covering.top
        # New readings may lie among the training files, and lack their labels.
        card = covering.card.relaxed("label_column", "group_column", "amount_column", "ignore")
        return Source(card, covering.card_path, covering.root, top, files)
    if path.is_dir() and (cards := [str(source.card_path) for source in _sources_in(path)]):
        log.warning("%s is read without a card; to use one, name it: %s", path, ", ".join(cards))
    return Source(Card(), None, root, root, files)


def natural_order(text: object) -> list[str | int]:
    """A sorting key that puts `batch2` before `batch10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(text)))]


def _card_source(path: Path, notes: Notes) -> Source:
    card, root = load_toml(path, Card), path.parent
    if not card.files:
        return Source(card, path, root, root, _data_files(root, notes))
    files: set[Path] = set()
    tops = []
    for pattern in card.files:
        parts = PurePosixPath(Path(pattern).as_posix()).parts or ("",)
        fixed = list(takewhile(lambda p: not re.search(r"[*?[]", _ESCAPE.sub("", p)), parts[:-1]))
        top = root.joinpath(*(_ESCAPE.sub(r"\1", part) for part in fixed))
        try:
            found = _bounded(path, top.glob("/".join(parts[len(fixed) :])))
        except (ValueError, OSError) as error:
            raise EnoseError(f"{path}: key 'files': {pattern!r}: {error}") from error
        matches = {
            file
            for file in found
            if file.is_file() and not any(map(_NEVER_DATA.fullmatch, file.relative_to(top).parts))
        }
        if not matches:
            raise EnoseError(f"{path}: key 'files': {pattern!r} matches no data file")
        files |= matches
        tops.append(top.absolute())
    top = Path(os.path.commonpath(tops)) if len({top.anchor for top in tops}) == 1 else root
    return Source(card, path, root, top, sorted(_bounded(path, files), key=_path_order))


def _data_files(folder: Path, notes: Notes) -> list[Path]:
    files, others = [], []
    for file in sorted(_bounded(folder, _walk(folder)), key=_path_order):
        is_data = file.suffix.lower() in SUFFIXES and not _NEVER_DATA.fullmatch(file.name)
        if is_data:
            files.append(file)
        elif file.name != CARD_NAME and file.suffix != ".bmelabelinfo":
            others.append(file.relative_to(folder).as_posix())
    if not files:
        raise EnoseError(
            f"{folder}: found no data file ({' '.join(sorted(SUFFIXES))}); "
            "name others with `files` in a card"
        )
    if others:
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        notes.assume(f"Not data, by their names: {', '.join(others[:5])}{more} (card key: files).")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """The files below `folder`, through links too, but into no folder twice."""
    seen = set()

    def refuse(error: OSError) -> None:
        raise EnoseError(f"{error.filename}: cannot read the folder: {error.strerror}") from error

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if is_new and not _NEVER_DATA.fullmatch(name))
        yield from (Path(parent, name) for name in names if is_new)


def _bounded(place: Path, paths: Iterable[Path]) -> list[Path]:
    found = list(islice(paths, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise EnoseError(f"{place}: has more than the limit of {MAX_FILES:,} files")
    return found


def _path_order(path: Path) -> list[list[str | int]]:
    return [*map(natural_order, path.parts), [path.as_posix()]]


def _sources_in(folder: Path) -> Iterator[Source]:
    """What each card in `folder` describes. A TOML file that is no card is passed over."""
    for path in sorted(folder.glob("*.toml")):
        try:
            if path.name == CARD_NAME or load_toml(path, Card).files:
                yield _card_source(path, Notes())
        except EnoseError as error:
            if path.name == CARD_NAME:
                log.warning("not using %s", error)


def _covering_source(folder: Path, files: list[Path]) -> Source | None:
    """The nearest `dataset.toml`, or only other card, that describes all of `files`."""
    wanted = {os.path.abspath(file) for file in files}

    def covers(source: Source) -> bool:
        pattern = source.card.name_pattern or ""
        listed = wanted <= {os.path.abspath(file) for file in source.files}
        return listed and all(source.match(pattern, file) is not None for file in files)

    here = Path(os.path.abspath(folder))
    if (here / CARD_NAME).exists():
        load_toml(folder / CARD_NAME, Card)
    for level in (here, *here.parents[:LEVELS_UP]):
        covering = list(filter(covers, _sources_in(level)))
        named = [source for source in covering if source.card_path == level / CARD_NAME]
        if named or len(covering) == 1:
            return (named or covering)[0]
    return None
