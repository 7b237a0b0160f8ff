"""A trained nose on the board: integer readings in, one at a time, and a verdict out.

    model = Model("model.bin")
    while not model.feed(read_sensors()):
        pass
    model.decide()
    print("unknown" if model.unknown else model.labels[model.label])

Nothing is allocated after loading. docs/runtime.md describes every attribute.
"""

import json
import sys
from array import array
from builtins import len, min  # MicroPython finds a global much sooner than a built-in
from struct import pack_into

from micropython import const

from enose import kernels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

ONE = const(32768)
"""A confidence or probability of 100%."""

# A step of the window is a tuple, which is quicker to read than attributes are. A step of one
# reading has no _AVERAGE and transforms straight into its _LEVEL. The last step's _NEXT is empty.
_TRANSFORM = const(0)
_KNEES = const(1)
_WORK = const(2)
_AVERAGE = const(3)
_LEVEL = const(4)
_WIDTH = const(5)
_COUNT = const(6)
_NEXT = const(7)


class TableError(ValueError):
    """The file is not a table that this runtime can use."""


class Model:
    """The table at `path`, run by the named kernel or else the fastest that the firmware has."""

    # Set by `table.load`.
    labels: tuple
    rate_hz: "float | None"
    baseline_readings: int
    readings: int
    threshold: int
    embedding_id: int
    has_amount: bool
    amount_scale: float
    amount_unit: str
    scores: memoryview
    probabilities: memoryview
    embedding: memoryview
    distances: memoryview
    _text: bytes
    _width: int
    _first_step: tuple
    _calls: tuple
    _baseline: array
    _ranges: array
    _sizes: array
    _work: memoryview
    _amount: memoryview
    _first_drifted: "Callable"
    _run: "Callable"
    _argmax: "Callable"
    _squared_distance: "Callable"

    def __init__(self, path: str, kernel: "str | None" = None) -> None:
        from enose.table import load

        # Forget the loader, so that the heap gets its code back.
        del sys.modules["enose.table"]
        delattr(sys.modules["enose"], "table")

        self.kernel = kernels.choose(kernel)
        try:
            load(self, path)
        except ValueError as error:
            raise TableError("%s: %s" % (path, error))
        self.label = self.confidence = self.amount = 0
        self.unknown = self.outside_range = False
        self._checked: "array | None" = None
        # MicroPython searches the whole instance before it looks for a method in the class.
        self.feed = self.feed  # type: ignore[method-assign]
        self.start()

    def __getattr__(self, name: str) -> "Any":
        """What is worked out on demand. Properties would slow down every assignment."""
        if name == "drifted":
            if not self.baseline_readings or self._step is self._first_step:
                return -1
            return self._first_drifted(self._baseline, self._first_step[_LEVEL])
        if name in ("channels", "exponents"):
            # As objects, the names of 128 channels would hold 5 KB of heap.
            return tuple(json.loads(self._text)[name])
        raise AttributeError(name)

    def start(self) -> None:
        """Begin a new window."""
        self._step = self._first_step
        self._work[-1] = 0

    # MicroPython borrows from the heap for a call that needs more than 11 words of locals and
    # operands, and that search can take longer than a whole layer. So these methods use few.

    def feed(self, readings: array) -> bool:
        """Take one `array('i')` with a value for each channel. True once the window is full."""
        step = self._step
        if not step:
            raise ValueError("the window is full; call start()")
        if readings is not self._checked:
            if len(readings) != step[_WIDTH]:
                raise ValueError("the model takes %d channels" % step[_WIDTH])
            # Packing nothing allocates nothing, and raises unless the buffer has that many bytes.
            pack_into("", readings, 4 * step[_WIDTH])
            self._checked = readings
        step[_TRANSFORM](step[_KNEES], readings, step[_WORK])
        average = step[_AVERAGE]
        if average and not average(step[_WORK], step[_LEVEL], step[_WIDTH], step[_COUNT]):
            return False
        self._step = step = step[_NEXT]
        return not step

    def decide(self) -> None:
        """Work out the verdict on the full window."""
        if self._step:
            raise ValueError("the window is not full")
        self._run(self._calls)
        scores = self.scores
        self.label = label = self._argmax(scores, len(scores))
        self.confidence = self.probabilities[label]
        self.unknown = min(self.distances) > self.threshold
        if self.has_amount:
            self.amount = amount = self._amount[0]
            ranges = self._ranges
            self.outside_range = not ranges[2 * label] <= amount <= ranges[2 * label + 1]

    def distance_to(self, stored: array, start: int = 0) -> int:
        """The squared distance, in the units of `threshold`, to an embedding at `stored[start]`."""
        if not 0 <= start <= len(stored) - len(self.embedding):
            raise ValueError("no stored embedding at %d" % start)
        pack_into("", stored, 4 * (start + len(self.embedding)))
        return self._squared_distance(self._sizes, self.embedding, stored, start)
