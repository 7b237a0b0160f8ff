"""Odours taught on the board. Each taught sniff is a prototype in the model's embedding."""

import os
from array import array

from enose import taught_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from enose.model import Model
    from enose.taught_file import Entry

    Replay = Callable[[dict[str, Any]], bool]

MOST_SNIFFS = 64
MOST_VALUES = 2048
LONGEST_LABEL = 64
LARGEST_DISTANCE = (1 << 29) - 1
# A sniff is known up to twice as far from a taught one as those usually are from each other.
SQUARED_REACH = 4
# The drift range takes in each taught baseline, and 1/4 of the trained range on either side of it.
DRIFT_MARGIN_SHARE = 4
DAMAGED = "the file of taught sniffs is damaged or from a newer enose, so none of them is used"
NO_MEMORY = "the board has too little free memory for the taught sniffs, so none of them is used"
_DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError)


class TeachingError(ValueError):
    """A request that was refused, and changed nothing."""


class Taught:
    """The sniffs in the file `prefix + ".json"`. With a `prefix` of None, nothing can be taught.

    Attributes:
        sniffs: a [label, gap, embedding] for each sniff in use. The gap is the squared distance
            to the nearest other sniff of that label, or None.
        unused: how many sniffs of each label this model cannot use. They stay in the file.
        capacity: the most sniffs that can be in use.
        threshold: the squared distance from a taught sniff within which a sniff is known.
        problem: a sentence that says why some sniffs are not used, or None.
        keep_alive: a function that is called often while the file is being written.
    """

    def __init__(self, prefix: "str | None", model: "Model") -> None:
        self.prefix = prefix
        self.sniffs: "list[list[Any]]" = []
        self._unreadable: "str | None" = None  # Why the file could not be read.
        self.capacity = min(MOST_SNIFFS, MOST_VALUES // len(model.embedding))
        self.keep_alive: "Callable[[], None]" = lambda: None
        self._model = model
        self._path = "%s.json" % prefix
        self._draft = "%s.new" % prefix
        self._replay: "Replay" = lambda recording: False
        self._trained_low = array("i", list(model.drift_low or ()))
        self._trained_high = array("i", list(model.drift_high or ()))
        self._load()

    def carry_over(self, replay: "Replay") -> None:
        """Use the sniffs that were taught to other models, as far as that is possible.

        `replay` feeds the model a sniff's recording, or returns False if it cannot.
        """
        self._replay = replay
        if self.unused:
            self._load()

    def nearest(self) -> "tuple[str | None, int]":
        """The label nearest to the model's latest embedding, and its squared distance."""
        best, least = None, 0
        for label, _, embedding in self.sniffs:
            distance = self._model.distance_to(embedding)
            if best is None or distance < least:
                best, least = label, distance
        return best, least

    def check(self, label: str) -> None:
        """Raise TeachingError unless a sniff of `label` can be added."""
        if self.prefix is None:
            raise TeachingError("teaching needs a board, which keeps the taught sniffs")
        if self._unreadable == NO_MEMORY:
            raise TeachingError(NO_MEMORY + ": flash a smaller model or a smaller main.py")
        if self._unreadable:
            raise TeachingError(DAMAGED + ": forget them all first")
        if not 0 < len(label) <= LONGEST_LABEL or min(label) < " ":
            raise TeachingError("a label must have 1 to %d printable characters" % LONGEST_LABEL)
        if len(self.sniffs) >= self.capacity:
            raise TeachingError("the board holds its limit of %d taught sniffs" % self.capacity)

    def add(
        self, label: str, recording: "dict[str, Any] | None" = None, needs_zero: bool = False
    ) -> None:
        """Keep the window that the model has just judged as a sniff of `label`.

        `recording` holds its raw readings, and `needs_zero` tells whether they had drifted.
        """
        self.check(label)
        entry = self._judged({"label": label, "needs_zero": needs_zero, "recording": recording})

        def old_and_new() -> "Iterator[Entry]":
            yield from self.entries()
            yield entry

        self._save(old_and_new())
        self._use(entry)
        self._update()

    def forget(self, label: "str | None") -> None:
        """Forget the sniffs of `label`, or all of them if it is None."""
        if label is None:
            self._save(())
            self._clear()
        elif label in self.counts() or label in self.unused:
            self._save(entry for entry in self.entries() if entry["label"] != label)
            self.sniffs = [sniff for sniff in self.sniffs if sniff[0] != label]
            self.unused.pop(label, None)
            self._ranges.pop(label, None)
        else:
            raise TeachingError("no sniff was taught under that label")
        self._update()

    def correct_drifted(self, replay: "Replay") -> None:
        """After a re-zero, let `replay` correct the sniffs whose drift this model has not removed.

        They were taught during the drift, or to another model after its own re-zero.
        """

        def has_drift(entry: "Entry") -> bool:
            is_carried = entry["embedding_id"] != self._model.embedding_id
            drifted = entry.get("needs_zero") or (is_carried and entry.get("zeroed"))
            return bool(drifted and entry["recording"])

        def corrected(entry: "Entry") -> "Entry":
            if not (has_drift(entry) and replay(entry["recording"])):
                return entry
            entry["needs_zero"] = False
            return self._judged(entry)

        if self.sniffs and sum(has_drift(entry) for entry in self.entries()):
            self._save(corrected(entry) for entry in self.entries())
            self._load()

    def counts(self) -> "dict[str, int]":
        """How many sniffs of each label are in use."""
        labels = [sniff[0] for sniff in self.sniffs]
        return {label: labels.count(label) for label in labels}

    def entries(self) -> "Iterator[Entry]":
        """Each sniff in the file, whether it is in use or not."""
        if self._unreadable:
            raise TeachingError("%s: fetch %s with mpremote" % (self._unreadable, self._path))
        if self.prefix is not None and taught_file.exists(self._path):
            for entry in taught_file.read(self._path):
                self.keep_alive()
                yield entry

    def _judged(self, entry: "Entry") -> "Entry":
        """Add to `entry` what the model made of its latest window."""
        entry["embedding_id"] = self._model.embedding_id
        entry["embedding"] = list(self._model.embedding)
        entry["levels"] = list(self._model.drift_levels or ())
        entry["zeroed"] = any(self._model.offsets or ())
        return entry

    def _load(self) -> None:
        self._clear()
        try:
            self._finish_saving()
            for entry in self.entries():
                self._load_entry(entry)
        except _DAMAGE:
            self._clear(DAMAGED)
        except MemoryError:
            self._clear(NO_MEMORY)
        self._update()

    def _clear(self, unreadable: "str | None" = None) -> None:
        self._unreadable = unreadable
        self.sniffs = []
        self.unused: "dict[str, int]" = {}
        # The lowest and the highest level of each channel in the sniffs of each label.
        self._ranges: "dict[str, tuple[array, array]]" = {}

    def _load_entry(self, entry: "Entry") -> None:
        label, recording = entry["label"], entry.get("recording")
        if not isinstance(label, str):
            raise ValueError
        has_room = len(self.sniffs) < self.capacity
        if has_room and entry["embedding_id"] == self._model.embedding_id:
            self._use(entry)
        elif has_room and recording and self._replay(recording):
            self._use(self._judged(entry))
        else:
            self.unused[label] = self.unused.get(label, 0) + 1

    def _use(self, entry: "Entry") -> None:
        model, embedding = self._model, array("i", entry["embedding"])
        if len(embedding) != len(model.embedding):
            raise ValueError
        for i, value in enumerate(embedding):
            model.embedding[i] = value  # Distances are measured from the model's own embedding.
        new: "list[Any]" = [entry["label"], None, embedding]
        for old in self.sniffs:
            if old[0] == new[0]:
                distance = model.distance_to(old[2])
                for sniff in (old, new):
                    sniff[1] = distance if sniff[1] is None else min(sniff[1], distance)
        self.sniffs.append(new)
        if levels := entry.get("levels"):
            if len(levels) != len(self._trained_low):
                raise ValueError
            lows, highs = self._ranges.get(new[0], (levels, levels))
            self._ranges[new[0]] = (
                array("i", map(min, lows, levels)),
                array("i", map(max, highs, levels)),
            )

    def _update(self) -> None:
        """Work out all that follows from the sniffs: the threshold, drift range and problem."""
        model = self._model
        gaps = sorted(gap for _, gap, _ in self.sniffs if gap is not None)
        reach = SQUARED_REACH * gaps[(len(gaps) - 1) // 2] if gaps else 0
        # A distance that has saturated must stay unknown.
        self.threshold = max(model.threshold, min(reach, LARGEST_DISTANCE - 1))

        for channel, (low, high) in enumerate(zip(self._trained_low, self._trained_high)):
            margin = (high - low) // DRIFT_MARGIN_SHARE
            for lows, highs in self._ranges.values():
                low, high = min(low, lows[channel] - margin), max(high, highs[channel] + margin)
            model.drift_low[channel], model.drift_high[channel] = low, high

        self.problem = self._unreadable
        if self.unused:
            self.problem = (
                "%d taught sniffs (%s) belong to another model, and this one cannot use them"
                % (sum(self.unused.values()), ", ".join(sorted(self.unused)))
            )

    def _save(self, entries: "Iterable[Entry]") -> None:
        """Replace the file by one rename, so that a power cut leaves the old one or the new."""
        try:
            with open(self._draft, "w", encoding="utf-8") as file:
                taught_file.dump(entries, file)
            os.rename(self._draft, self._path)
        except (OSError, MemoryError) + _DAMAGE as error:
            try:
                if taught_file.exists(self._path):
                    os.remove(self._draft)  # It may be taking up the last of the flash.
            except OSError:
                pass
            raise TeachingError("cannot write the taught sniffs (%r). Is the flash full?" % error)

    def _finish_saving(self) -> None:
        """FAT renames by deleting first, so a power cut may have left only a complete draft."""
        if self.prefix is None or taught_file.exists(self._path):
            return
        try:
            for _ in taught_file.read(self._draft):
                pass
        except (OSError, ValueError):
            return
        os.rename(self._draft, self._path)
