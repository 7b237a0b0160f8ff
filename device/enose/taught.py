"""Odours taught on the board: sniffs kept as prototypes in the model's embedding."""

import json
import os
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.model import Model

FORMAT = 1
MOST_SNIFFS = 64
MOST_VALUES = 2048
LONGEST_LABEL = 64
# A sniff is known up to twice as far from a taught one as those usually are from each other.
SQUARED_REACH = 4
DAMAGED = "the file of taught sniffs is damaged, or from a newer enose"


class TeachingError(ValueError):
    """A request that was refused, and changed nothing."""


class Taught:
    """The sniffs in the file `prefix + ".json"`, each a (label, gap, embedding).

    A gap is the squared distance to the nearest other sniff of the label, or None. `problem` says
    why `model` cannot use the file, which then stays as it is until the user forgets it.
    """

    def __init__(self, prefix: "str | None", model: "Model") -> None:
        self._path = "%s.json" % prefix
        self._draft = "%s.new" % prefix
        self._model = model
        self.capacity = min(MOST_SNIFFS, MOST_VALUES // len(model.embedding))
        self.problem: "str | None" = None
        self._use(model.embedding_id, [])
        if prefix is None:
            self.capacity = 0
            return
        try:
            self._load()
        except (ValueError, TypeError, KeyError, OverflowError, MemoryError):
            self.problem = DAMAGED

    def nearest(self) -> "tuple[str | None, int]":
        """The label nearest to the model's latest embedding, and its squared distance."""
        best, least = None, 0
        if not self.problem:
            for label, _, embedding in self.sniffs:
                distance = self._model.distance_to(embedding)
                if best is None or distance < least:
                    best, least = label, distance
        return best, least

    def check(self, label: str) -> None:
        """Raise TeachingError unless a sniff of `label` can be added."""
        if self.problem:
            raise TeachingError(self.problem + ": copy or forget them first")
        if not 0 < len(label) <= LONGEST_LABEL or min(label) < " ":
            raise TeachingError("a label is 1 to %d printable characters" % LONGEST_LABEL)
        if len(self.sniffs) >= self.capacity:
            raise TeachingError("the board holds its limit of %d taught sniffs" % self.capacity)

    def add(self, label: str) -> None:
        """Keep the model's latest embedding as a sniff of `label`."""
        self.check(label)
        sniffs, own_gap = [], None
        for other, gap, embedding in self.sniffs:
            if other == label:
                distance = self._model.distance_to(embedding)
                gap = distance if gap is None else min(gap, distance)
                own_gap = distance if own_gap is None else min(own_gap, distance)
            sniffs.append((other, gap, embedding))
        sniffs.append((label, own_gap, array("i", self._model.embedding)))
        self._save(sniffs)

    def forget(self, label: "str | None") -> None:
        """Forget the sniffs of `label`, or with None all of them."""
        kept = [sniff for sniff in self.sniffs if label is not None and sniff[0] != label]
        if label is not None and len(kept) == len(self.sniffs):
            raise TeachingError("no sniff was taught under that label")
        self._save(kept)

    def counts(self) -> "dict[str, int]":
        labels = [sniff[0] for sniff in self.sniffs]
        return {label: labels.count(label) for label in labels}

    def content(self) -> "dict[str, Any]":
        """What the file holds."""
        if self.problem == DAMAGED:
            raise TeachingError("%s: fetch %s with mpremote" % (DAMAGED, self._path))
        return _content(self._embedding_id, self.sniffs)

    def _use(self, embedding_id: int, sniffs: "list[tuple[str, int | None, array]]") -> None:
        gaps = sorted(gap for _, gap, _ in sniffs if gap is not None)
        reach = SQUARED_REACH * gaps[(len(gaps) - 1) // 2] if gaps else 0
        # A distance saturates at 2**30 - 1, and that must stay unknown.
        self.threshold = max(self._model.threshold, min(reach, (1 << 30) - 2))
        self.sniffs = sniffs
        self._embedding_id = embedding_id if sniffs else self._model.embedding_id
        foreign = self._embedding_id != self._model.embedding_id
        self.problem = "the taught sniffs belong to another model" if foreign else None

    def _load(self) -> None:
        content = _read(self._path)
        if content is None:
            # FAT renames by deleting first, so a power cut may have left only the whole draft.
            try:
                content = _read(self._draft)
            except ValueError:
                return
            if content is None:
                return
            os.rename(self._draft, self._path)
        if content["format"] != FORMAT or len(content["sniffs"]) > MOST_SNIFFS:
            raise ValueError
        ours = content["embedding_id"] == self._model.embedding_id
        sniffs = []
        for label, gap, embedding in content["sniffs"]:
            fits = len(embedding) == len(self._model.embedding)
            if not isinstance(label, str) or (ours and not fits):
                raise ValueError
            sniffs.append((label, gap, array("i", embedding)))
        self._use(content["embedding_id"], sniffs)

    def _save(self, sniffs: "list[tuple[str, int | None, array]]") -> None:
        try:
            with open(self._draft, "w") as file:
                json.dump(_content(self._embedding_id, sniffs), file)
            os.rename(self._draft, self._path)
        except OSError as error:
            raise TeachingError("cannot write the taught sniffs (%s); is the flash full?" % error)
        self._use(self._embedding_id, sniffs)


def _content(embedding_id: int, sniffs: "list[tuple[str, int | None, array]]") -> "dict[str, Any]":
    rows = [[label, gap, list(embedding)] for label, gap, embedding in sniffs]
    return {"format": FORMAT, "embedding_id": embedding_id, "sniffs": rows}


def _read(path: str) -> "Any":
    try:
        file = open(path)  # noqa: SIM115
    except OSError:
        return None
    with file:
        return json.load(file)
