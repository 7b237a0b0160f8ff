"""Noticing that the sensors have drifted, and keeping a clip model's re-zero."""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from enose.model import Model

# Drift has ended after this many checks in range, so that noise at the edge of the range does not
# cause a notice at every check.
CALM_CHECKS = 4
# If no clip has looked like clean air for this long, the sensors may have drifted.
LONGEST_ODOUR_S = 3600


class Drift:
    """Follows the drift checks of `model`, which takes `rate_hz` readings a second on average.

    `channel` names a channel that has drifted, or is None.
    """

    def __init__(self, model: "Model", rate_hz: float) -> None:
        self._model = model
        self._names = model.channels  # The model builds them anew for each use.
        self._most_clips = max(round(LONGEST_ODOUR_S * rate_hz / model.readings), 2)
        # The clips since the last one of clean air, and since the last one that was clean air or
        # taught. The first clip after the warm-up is expected to be clean air.
        self._since_clean = self._since_trusted = self._most_clips
        self._calm_checks = 0
        self.channel: "str | None" = None

    def check(self, taught: bool = False) -> "str | None":
        """The channel that has drifted in the baseline just fed, or in the clip just judged.

        Drift can make clean air look just like an odour. So a clip model has also drifted when it
        has found no clean air for a long time. A clip that matches a `taught` one is trusted.
        """
        model = self._model
        index, unclean = model.drifted, model.unclean
        self._since_clean = 0 if unclean < 0 else min(self._since_clean + 1, self._most_clips)
        if unclean < 0 or taught:
            self._since_trusted = 0
        elif self._since_trusted < self._most_clips:
            self._since_trusted += 1
        elif index < 0:
            index = unclean
        name = self._names[index] if index >= 0 else None
        self._calm_checks = 0 if name else min(self._calm_checks + 1, CALM_CHECKS)
        if name or self._calm_checks == CALM_CHECKS:
            self.channel = name
        return name

    def needs_zero(self) -> bool:
        """Whether a clip model has found no clean air for a long time, whatever was taught."""
        return self._model.can_zero and self._since_clean == self._most_clips

    def accept(self, zeroed: bool) -> None:
        """End the drift at once, because the user has re-zeroed or taught a sniff."""
        self._since_trusted = 0
        if zeroed:
            self._since_clean = 0
        self.channel = None


def save_zero(path: str, model: "Model") -> None:
    """Save the model's offsets. A power cut loses at most this re-zero and the one before it."""
    content = {"format": 1, "embedding_id": model.embedding_id, "offsets": list(model.offsets)}
    with open(path + ".new", "w") as file:
        json.dump(content, file)
    os.rename(path + ".new", path)


def load_zero(path: str, model: "Model") -> None:
    """Give the model its saved offsets. Those of another model or a damaged file are ignored."""
    try:
        with open(path) as file:
            content = json.load(file)
        offsets = [int(offset) for offset in content["offsets"]]
        if (content["format"], content["embedding_id"]) == (1, model.embedding_id):
            set_offsets(model, offsets)
    except (OSError, ValueError, TypeError, KeyError):
        pass


def set_offsets(model: "Model", offsets: "list[int] | None") -> "list[int]":
    """Give the model these `offsets`, or zeros for None. Returns those that it had."""
    before = list(model.offsets or ())
    if offsets is None or len(offsets) == len(before):
        for channel in range(len(before)):
            model.offsets[channel] = offsets[channel] if offsets else 0
    return before
