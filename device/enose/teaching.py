"""Lessons and re-zeroing: windows that change the instrument, and give no verdict."""

from array import array

from enose import drift
from enose.recording import Recorder, replay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.judge import Judge
    from enose.window import Window


class Teaching:
    """Keeps a window as a taught sniff, or takes it as clean air.

    Making it gives the model the sniffs that were taught to other models, and its saved re-zero.

    Attributes:
        next_label: the label under which the next sniff will be taught, or None.
        label: the label under which the present sniff is taught, or None.
        zeroing: whether the present clip is the clean air for a re-zero.
    """

    def __init__(self, config: "dict[str, Any]", window: "Window", judge: "Judge") -> None:
        self._config = config
        self._window = window
        self.judge = judge
        self._zero_path = judge.taught.prefix and judge.taught.prefix + "-zero.json"
        self._recorder: "Recorder | None" = None
        self.next_label: "str | None" = None
        self.label: "str | None" = None
        self.zeroing = False
        judge.taught.carry_over(self._replay_without_zero)
        if self._zero_path:
            drift.load_zero(self._zero_path, judge.model)

    def begin(self, asked: bool) -> None:
        """A window begins. The next lesson starts with it, if the user has `asked` for it."""
        if asked and self.next_label is not None and not self.zeroing:
            self.label, self.next_label = self.next_label, None
        if self.label is not None:
            self._recorder = Recorder(self._config, self._window, self.judge)

    def take(self, reading: array, faults: "list[str | None]") -> None:
        if self._recorder:
            self._recorder.take(reading, faults)

    def postpone(self) -> None:
        """The present window is no sniff after all, so its lesson waits for the next one."""
        if self.next_label is None:
            self.next_label = self.label

    def end(self) -> None:
        """The present window is over, whether it was complete or not."""
        self.label = self._recorder = None
        self.zeroing = False

    def learn(self, needs_zero: bool) -> None:
        """Keep the window that has just been judged. Raises ValueError if that is refused."""
        assert self._recorder and self.label is not None
        self.judge.taught.add(self.label, self._recorder.recording(), needs_zero)

    def zero(self) -> None:
        """Take the full window as clean air. Raises ValueError if that cannot be saved."""
        before = list(self.judge.model.offsets)
        self.judge.model.zero()
        self._save_zero(before)
        self.judge.taught.correct_drifted(self._replay)

    def unzero(self) -> None:
        self._save_zero(drift.set_offsets(self.judge.model, None))

    def _save_zero(self, before: "list[int]") -> None:
        try:
            if self._zero_path:
                drift.save_zero(self._zero_path, self.judge.model)
        except OSError as error:
            drift.set_offsets(self.judge.model, before)
            raise ValueError("cannot save the re-zero (%r). Is the flash full?" % error)

    def _replay(self, recording: "dict[str, Any]") -> bool:
        fits = replay(recording, self._config, self._window, self.judge)
        if fits:
            self.judge.model.decide()
        return fits

    def _replay_without_zero(self, recording: "dict[str, Any]") -> bool:
        """Replay a sniff that is older than the model, and so older than its re-zero."""
        offsets = drift.set_offsets(self.judge.model, None)
        try:
            return self._replay(recording)
        finally:
            drift.set_offsets(self.judge.model, offsets)
