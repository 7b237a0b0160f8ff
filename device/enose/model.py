"""A trained nose on the board: integer readings in, one at a time, and a verdict out.

    model = Model("model.bin")
    while not model.feed(read_sensors()):
        pass
    model.decide()
    print("unknown" if model.unknown else model.labels[model.label])

Nothing is allocated after loading. docs/runtime.md describes every attribute.
"""

import json
from array import array
from struct import pack_into

from micropython import const

from enose import kernels
from enose.table import TableError, plan_layers, read_records, require, zeros

ONE = const(32768)
"""A confidence or probability of 100%."""


class Model:
    """The table at `path`, run by the named kernel or else the fastest that the firmware has."""

    def __init__(self, path: str, kernel: "str | None" = None) -> None:
        self.kernel, self._heavy, self._light = kernels.choose(kernel)
        records = read_records(path)
        try:
            self._load(records)
        except (ValueError, IndexError, KeyError, TypeError):
            raise TableError("the model table is malformed")
        self.label = self.confidence = self.amount = 0
        self.unknown = self.outside_range = False
        self.start()

    def _load(self, records: list) -> None:
        edges, self._transform, self._baseline = (record[2] for record in records[1:4])
        self.baseline_readings = edges[0]
        self.readings = edges[-1]
        self._channels = channels = self._transform[0]
        width = channels * (len(edges) - 1)
        require(0 < width < ONE and len(self._transform) == 130 + 2 * channels)

        ends = list(edges if edges[0] else edges[1:])
        self._counts = [end - start for start, end in zip([0] + ends, ends)]
        require(min(self._counts) > 0 and self.readings < 1 << 29)
        responses = levels = zeros(len(ends) * channels)
        self._levels = [memoryview(levels)[i * channels :] for i in range(len(ends))]
        if max(self._counts) > 1:
            self._work = zeros(2 * channels)
        self._calls = []
        if edges[0]:
            baseline = self._baseline
            require(len(baseline) == 2 + 3 * channels and tuple(baseline[:2]) == (channels, width))
            responses = zeros(width)
            self._calls.append((self._light.subtract_baseline, baseline, levels, responses, None))
        calls, views = plan_layers(records[4:-1], responses, width, self._heavy, self._light)
        self._calls += calls

        self._text = records[0][3]
        text = json.loads(self._text)
        self.labels = tuple(text["labels"])
        self.rate_hz = text["rate_hz"]
        self.amount_scale = text["amount_scale"]
        self.amount_unit = text["amount_unit"]
        require(len(text["channels"]) == len(text["exponents"]) == channels)

        verdict = records[-1][2]
        scores, probabilities, embedding, distances, amount = verdict[:5]
        self.threshold, self._shift, self.embedding_id = verdict[5:8]
        self._ranges = verdict[8:]
        self.scores = views[scores] if self.labels else array("i", [0])
        self.probabilities = views[probabilities] if self.labels else array("i", [ONE])
        self.embedding = views[embedding]
        self.distances = views[distances]
        self.has_amount = amount >= 0
        self._amount = views[amount] if self.has_amount else (0,)
        classes = max(len(self.labels), 1)
        require(len(self.scores) == len(self.probabilities) == classes == len(self._ranges) / 2)

    # Parsed on demand: as objects, the names of 128 channels would hold 5 KB of heap.
    @property
    def channels(self) -> tuple:
        return tuple(json.loads(self._text)["channels"])

    @property
    def exponents(self) -> tuple:
        return tuple(json.loads(self._text)["exponents"])

    def start(self) -> None:
        """Begin a new window."""
        self._step = self._seen = 0
        self.drifted = -1

    def feed(self, readings: array) -> bool:
        """Take one `array('i')` with a value for each channel. True once the window is full."""
        if len(readings) != self._channels:
            raise ValueError("the model takes %d channels" % self._channels)
        # Packing nothing allocates nothing, and raises unless the buffer has that many bytes.
        pack_into("", readings, 4 * self._channels)
        step = self._step
        counts = self._counts
        if step == len(counts):
            raise ValueError("the window is full; call start()")
        count = counts[step]
        level = self._levels[step]
        if count == 1:
            self._heavy.transform(self._transform, readings, level)
        else:
            seen = self._seen
            self._heavy.transform(self._transform, readings, self._work)
            self._light.average(self._work, level, self._channels, seen, count)
            if seen + 1 < count:
                self._seen = seen + 1
                return False
            self._seen = 0
        if step == 0 and self.baseline_readings:
            self.drifted = self._light.first_drifted(self._baseline, level)
        self._step = step + 1
        return step + 1 == len(counts)

    def decide(self) -> None:
        """Work out the verdict on the full window."""
        if self._step != len(self._counts):
            raise ValueError("the window is not full")
        for function, layer, source, target, extra in self._calls:
            function(layer, source, target, extra)
        self.label = label = self._light.argmax(self.scores, len(self.scores))
        self.confidence = self.probabilities[label]
        self.unknown = min(self.distances) > self.threshold
        self.amount = amount = self._amount[0]
        self.outside_range = not self._ranges[2 * label] <= amount <= self._ranges[2 * label + 1]

    def distance_to(self, stored: array, start: int = 0) -> int:
        """The squared distance, in the units of `threshold`, to an embedding at `stored[start]`."""
        count = len(self.embedding)
        if not 0 <= start <= len(stored) - count:
            raise ValueError("no stored embedding at %d" % start)
        pack_into("", stored, 4 * (start + count))
        return self._light.squared_distance(self.embedding, count, stored, start, self._shift)
