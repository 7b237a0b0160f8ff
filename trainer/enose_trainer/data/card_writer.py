"""Saving what the reader worked out as a card that the user can edit."""

import glob
import os
from pathlib import Path

from enose_trainer.common.atomic import write_atomically
from enose_trainer.common.safe_text import printable
from enose_trainer.data.card import NOT_IN_LAYOUT, Card
from enose_trainer.data.dataset import Dataset
from enose_trainer.data.notes import Notes
from enose_trainer.data.paths.search import CARD_NAME, Source, find_source
from enose_trainer.errors import EnoseError

SUGGESTIONS = {
    "name_pattern": "'(?P<group>[^/]+)/(?P<label>[^/.]+)'  # for paths like monday/gin.1.csv",
    "baseline_s": '"auto"  # or seconds, if each recording starts in clean air',
    "window_s": "10  # seconds for each verdict in a long log",
}


def write_card(dataset: Dataset, path: Path | None = None) -> Path:
    """Write a card that reads the files of `dataset` as they were read, and return its path.

    Parameters:
        dataset: What `read_data` gave for one file, folder or card.
        path: Where to write. By default, the card goes into the data's folder or beside its
            file. An existing file is never replaced.
    """
    data = Path(dataset.source)
    source = find_source(data, Notes())
    path = path or (data / CARD_NAME if data.is_dir() else data.with_suffix(".toml"))
    if path.suffix != ".toml":
        raise EnoseError(f"{path}: a card's name must end in .toml")
    if source.card.name_pattern and path.parent.resolve() != source.root.resolve():
        raise EnoseError(f"{path}: the card must go in {source.root}, where its name_pattern works")
    if os.path.lexists(path):
        raise EnoseError(f"{path}: the card exists already. Edit it, or name another file.")
    own = source.card.model_dump(include={*NOT_IN_LAYOUT, "sensors"})
    keys = {**dataset.layout, **own, "files": _globs(data, source, path.parent)}
    if dataset.has_headers:  # Later files may order their columns differently.
        keys["columns"] = source.card.columns
    card = Card(**keys)
    comments = ["Written by `enose inspect`, which assumed:", *dataset.assumptions, ""]
    if dataset.shape != "table":
        unset = [key for key in SUGGESTIONS if key not in dataset.layout]
        comments += [f"{key} = {SUGGESTIONS[key]}" for key in unset]
    text = "".join(f"# {printable(line)}".rstrip() + "\n" for line in comments) + card.toml()
    write_atomically(path, text.encode("utf-8", errors="replace"))
    return path


def _globs(data: Path, source: Source, folder: Path) -> list[str]:
    """The `files` of a card in `folder`."""

    def from_card(path: Path) -> Path:
        return Path(glob.escape(os.path.relpath(path.resolve(), folder.resolve())))

    if data.is_file() and data != source.card_path:
        return [(from_card(data.parent) / glob.escape(data.name)).as_posix()]
    if source.card.files and source.card_path in (data, data / CARD_NAME):
        return [(from_card(source.root) / pattern).as_posix() for pattern in source.card.files]
    top = from_card(data if data.is_dir() else source.root)
    return [(top / "**" / f"*{s}").as_posix() for s in sorted({f.suffix for f in source.files})]
