"""Running the board's own sniff loop on this computer, with a stream as its sensors."""

import json
import logging
import sys
import tempfile
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from enose_deploy.instrument import Event
from enose_deploy.link import LinkLost
from enose_deploy.rig import Rig, Source, board_config
from enose_deploy.stream.layout import Layout, learn_layout
from enose_deploy.stream.lines import Line, parse_line
from enose_deploy.stream.options import Stream
from enose_deploy.stream.port import LinePort
from enose_deploy.stream.rig import Expected, fit_model, stream_rig
from enose_export.arithmetic import WIDE
from enose_export.quantiser import quantise
from enose_export.table import write_table
from enose_trainer.nose.model import Nose

log = logging.getLogger("enose")

GAP_READINGS, GAP_S = 2.5, 1.0
"""A pause interrupts the stream if it is longer than both of these. One torn line does not."""

JITTER_S = 0.1
"""USB and the operating system may delay a line by this much."""

REWARM_S = 60.0
"""Unplugged sensors cool down. Without --warm-up, this is the longest wait after they are back."""

FEWEST_REPEATS = 12
"""A channel that keeps its value through a very short sniff may still be healthy."""

INTERRUPTED = "interrupted"


@contextmanager
def open_stream(
    stream: Stream, expected: Expected, nose: Nose | None = None
) -> Iterator["StreamBoard"]:
    """Open the port, learn what the stream holds, and start the sniff loop on it.

    Args:
        stream: The port and the timing.
        expected: What the model or the earlier recordings say about the stream.
        nose: The model that judges each sniff. Without one, sniffs are only marked.
    """
    table = None if nose is None else write_table(quantise(nose))
    with closing(LinePort(stream.port, stream.baud)) as port:
        log.info("Listening to %s at %d baud.", stream.port, stream.baud)
        layout = learn_layout(port, stream)
        rig, judge = stream_rig(stream, layout, expected), None
        if nose and table:
            rig, sources = fit_model(nose, rig)
            judge = _load_judge(table, sources)
        names = (c.name if c.role == "sensor" else f"{c.name} (not a gas)" for c in rig.channels)
        log.info("The channels are %s, at %g readings per second.", ", ".join(names), rig.rate_hz)
        yield StreamBoard(port, layout, rig, judge, stream.timeout_s)


class StreamBoard:
    """Takes the commands of a flashed board and prints its events, but runs on this computer.

    A reset or a pulled cable is given to the sniff loop as a fault of every channel, so the loop
    drops the sniff in progress and then goes on.
    """

    def __init__(
        self, port: LinePort, layout: Layout, rig: Rig, judge: object, timeout_s: float
    ) -> None:
        self.name = port.name
        self.rig = rig
        self._port = port
        self._layout = layout
        self._timeout_s = timeout_s
        self._period_s = 1 / rig.rate_hz
        self._gap_s = max(GAP_READINGS * self._period_s, GAP_S)
        self._decimals = [channel.decimals for channel in rig.channels]
        self._reading = array("i", [0] * len(self._decimals))
        self._repeats = [0] * len(self._decimals)
        self._checks_response = bool(judge and rig.stuck_s)
        self._first_lines = deque(layout.readings)
        self._events: deque[Event] = deque()
        self._waited_before_s = port.waited_s
        self._clock: Decimal | None = None
        self._saw_banner = False
        self._missed = 0  # The readings that have been missing since the stream was interrupted.
        self._hidden_faults: set[str] = set()
        config = board_config(rig) | {"warm_up_s": rig.warm_up_s or REWARM_S}
        self._instrument = _runtime("instrument").Instrument(config, judge, self._on_event)
        if not rig.warm_up_s:
            self.write_line("baseline")

    def write_line(self, text: str) -> None:
        """Carry out one of the board's serial commands. The sketch is sent nothing."""
        _runtime("commands").obey(self._instrument, text.encode())

    def read_line(self, timeout_s: float) -> str | None:
        """Return the next event as JSON. Wait only a moment for it, whatever `timeout_s` is."""
        if not self._events:
            self._step()
        return json.dumps(self._events.popleft()) if self._events else None

    def _step(self) -> None:
        if self._first_lines:
            self._take(self._first_lines.popleft(), 0.0)
            return
        text = self._port.read_line()
        pause_s = self._port.waited_s - self._waited_before_s
        line = None if text is None else parse_line(text)
        if line and line.is_like(self._layout.readings[0]):
            self._take(line, pause_s)
            return
        self._saw_banner |= line is not None and line.text in self._layout.banner
        if pause_s > self._gap_s + self._timeout_s:
            raise LinkLost(
                f"{self.name}: no readings came for {self._timeout_s:g} s. Check the cable and "
                "the sketch. --timeout sets how long enose waits"
            )
        if self._port.unplugged:
            self._interrupt("the port is gone. Plug the cable in again", pause_s)
        elif pause_s > self._gap_s:
            self._interrupt("the readings have stopped", pause_s)

    def _take(self, line: Line, pause_s: float) -> None:
        """Feed a line of readings to the loop, unless it is the first after an interruption."""
        self._waited_before_s = self._port.waited_s
        # A sketch may repeat its banner while it runs. The readings then stay on time.
        on_time = abs(pause_s - self._period_s) <= max(self._period_s / 2, JITTER_S)
        if self._clock_jumped(line) or (self._saw_banner and not on_time):
            self._interrupt("the sketch has restarted or paused", 0.0)
        self._saw_banner = False
        if self._missed:
            # This line may be glued to the torn end of the last line before the interruption.
            self._missed = 0
            self._instrument.notice("resumed", "the readings are coming again")
            return
        faults: list[str | None] = []
        for channel, column in enumerate(self._layout.columns):
            value = line.fields[column.place].value
            integer = 0 if value is None else round(value.scaleb(self._decimals[channel]))
            fault = "no value" if value is None else "saturated" if abs(integer) > WIDE else None
            if not fault:
                is_repeat = integer == self._reading[channel]
                self._repeats[channel] = self._repeats[channel] + 1 if is_repeat else 0
                self._reading[channel] = integer
            faults.append(fault or ("stuck" if self._ignores_odour(channel) else None))
        self._instrument.feed(self._reading, faults)

    def _ignores_odour(self, channel: int) -> bool:
        """Tell whether a channel of the model has kept one value through a whole sniff.

        A coarse channel may rest for long in clean air, so only a sniff shows that it is dead.
        """
        instrument, loop = self._instrument, self._instrument.loop
        window = loop.window
        if not self._checks_response or channel not in window.gas_channels:
            return False
        ends = loop.in_window and instrument.number + 2 - loop.first >= window.readings
        rests = self._repeats[channel] >= max(window.readings - 1, FEWEST_REPEATS)
        return bool(rests and (ends or instrument.faults[channel] == "stuck"))

    def _clock_jumped(self, line: Line) -> bool:
        if self._layout.clock is None:
            return False
        place, step = self._layout.clock
        earlier, self._clock = self._clock, line.fields[place].value
        if earlier is None or self._clock is None:
            return False
        return not 0 <= float(self._clock - earlier) / step * self._period_s <= self._gap_s

    def _interrupt(self, cause: str, pause_s: float) -> None:
        """Give the loop one faulty reading for each that is missing, so that its time goes on."""
        if not self._missed:
            self._instrument.notice(INTERRUPTED, f"{cause}. A sniff in progress is dropped")
        while self._missed < max(pause_s // self._period_s, 1):
            self._missed += 1
            self._instrument.feed(self._reading, [INTERRUPTED] * len(self._reading))

    def _on_event(self, event: Event) -> None:
        """An interruption has one notice, so its fault in each channel is not reported."""
        if event["event"] == "fault" and event["cause"] == INTERRUPTED:
            self._hidden_faults.add(event["channel"])
        elif event["event"] == "restored" and event["channel"] in self._hidden_faults:
            self._hidden_faults.remove(event["channel"])
        else:
            self._events.append(event)


def _load_judge(table: bytes, sources: Sequence[Source]) -> object:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.bin")
        path.write_bytes(table)
        model = _runtime("model").Model(str(path), "portable")
    return _runtime("judge").Judge(model, [[s.channel, s.exponent] for s in sources], None)


def _runtime(module: str) -> Any:
    """Import a module of the board's package. Of MicroPython's own names, it needs only `const`."""
    stand_in = ModuleType("micropython")
    vars(stand_in)["const"] = lambda value: value
    sys.modules.setdefault("micropython", stand_in)
    return import_module(f"enose.{module}")
