"""The instrument: sensors in, events and verdicts out. docs/instrument.md lists the events."""

import json
import time
from array import array

from machine import Pin

from enose import commands as built_in
from enose.console import Console
from enose.loop import READY, SNIFFING, SniffLoop
from enose.onset import count_readings
from enose.sensors import Sensors
from enose.stuck import Stuck

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from enose.judge import Judge

    Callback = Callable[[dict[str, Any]], object]
    Commands = dict[str, Callable[[str], object]]

LONGEST_SLEEP_MS = 100
BUTTON_SLEEP_MS = 20  # Shorter than any press.
CALM_CHECKS = 4  # Noise must not make a baseline at the range's edge news at every check.


def main(
    folder: str,
    taught_prefix: str,
    on_event: "Callback | None" = None,
    commands: "Commands | None" = None,
) -> None:
    """Run the rig of `folder`/rig.json until Ctrl-C, with the model beside it if it names one."""
    with open(folder + "/rig.json") as file:
        config = json.load(file)
    judge = None
    if "sources" in config:
        from enose.judge import Judge
        from enose.model import Model

        judge = Judge(Model(folder + "/model.bin"), config["sources"], taught_prefix)
    App(config, Sensors(config), judge, on_event, commands).run()


class App:
    """Prints each event as a line of JSON, then passes it to `on_event`.

    `commands` adds serial commands: each function gets the rest of its line. Without a `judge`
    the app only marks sniffs, for recording.
    """

    def __init__(
        self,
        config: "dict[str, Any]",
        sensors: Sensors,
        judge: "Judge | None" = None,
        on_event: "Callback | None" = None,
        commands: "Commands | None" = None,
    ) -> None:
        channels = config["channels"]
        self.config = config
        self.judge = judge
        self.commands = commands or {}
        self.faults: "list[str | None]" = [None] * len(channels)
        self.drifted: "str | None" = None
        self.number = -1
        self.streaming = False
        self.next_lesson: "str | None" = None
        self._lesson: "str | None" = None
        self._calm_checks = 0
        self._sensors = sensors
        self._on_event = on_event
        if judge:
            model = judge.model
            self.loop = SniffLoop(
                config, model.baseline_readings, model.readings, judge.channels, self
            )
        else:
            baseline, readings = _window(config)
            self.loop = SniffLoop(config, baseline, readings, list(range(len(channels))), self)
            if not baseline:
                self.loop.trigger = "serial"
        limit = count_readings(config["stuck_s"], config["rate_hz"])
        self._stuck = [Stuck(limit) if limit and c["role"] == "sensor" else None for c in channels]
        pump, button = config["pump_pin"], config["button_pin"]
        self._pump = None if pump is None else Pin(pump, Pin.OUT, value=0)
        self._button = None if button is None else Pin(button, Pin.IN, Pin.PULL_UP)
        self._pressed = True  # A button held at power-up is no press.

    def run(self) -> None:
        console = Console()
        longest_ms = BUTTON_SLEEP_MS if self._button else LONGEST_SLEEP_MS
        try:
            built_in.status(self, "")
            while True:
                while line := console.read_line():
                    built_in.obey(self, line)
                self._watch_button()
                wait_ms = self._sensors.poll()
                if wait_ms:
                    time.sleep_ms(min(wait_ms, longest_ms))
                else:
                    self.feed(self._sensors.reading, self._sensors.faults)
        finally:
            if self._pump:
                self._pump.value(0)
            self._sensors.close()

    def feed(self, reading: array, faults: "list[str | None]") -> None:
        """Take one reading of every channel, with the faults that the drivers found."""
        self.number += 1
        for channel in range(len(reading)):
            fault, stuck = faults[channel], self._stuck[channel]
            if not fault and stuck and stuck.feed(reading[channel]):
                fault = "stuck"
            if bool(fault) != bool(self.faults[channel]):
                name = self.config["channels"][channel]["name"]
                self.emit("fault" if fault else "restored", channel=name, cause=fault)
            self.faults[channel] = fault
        if self.streaming:
            values = [None if fault else value for value, fault in zip(reading, self.faults)]
            self.emit("reading", values=values)
        self.loop.feed(self.number, reading, self.faults)
        if self.loop.state == READY and self.number % max(self.loop.baseline, 1) == 0:
            self._check_baseline()

    def emit(self, name: str, **fields: "Any") -> None:
        fields["event"] = name
        fields["reading"] = self.number
        print(json.dumps(fields))
        if self._on_event:
            self._on_event(fields)

    def notice(self, name: str, text: str, **fields: "Any") -> None:
        self.emit("notice", notice=name, text=text, **fields)

    def start_sniff(self) -> None:
        """Start a sniff, or a clip over, at the user's word."""
        if self.loop.start():
            self._take_lesson()
        else:
            self.notice("not_ready", "no sniff can start in the state " + self.loop.state)

    def enter(self, state: str) -> None:
        if self._pump:
            between_clips = state == READY and self.loop.trigger == "continuous"
            self._pump.value(state == SNIFFING or between_clips)
        if state == READY:
            self._check_baseline()
        self.emit("state", state=state)

    def begin(self) -> None:
        self._lesson = None
        # Clips start by themselves, whether or not the odour to be taught is there yet.
        if self.loop.trigger != "continuous":
            self._take_lesson()
        if self.judge:
            self.judge.model.start()

    def take(self, reading: array) -> None:
        if self.judge:
            self.judge.feed(reading)

    def finish(self) -> None:
        self.emit("sniff", first=self.loop.first, count=self.loop.readings)
        if not self.judge:
            return
        verdict = self.judge.verdict()
        if verdict["drifted"]:
            # This may have been an odour's end: do not hold out for the air that came before.
            self.loop.recovery.patience = 0
        if self._lesson is None:
            self.emit("verdict", **verdict)
        else:
            built_in.learn(self, self._lesson, None if verdict["unknown"] else verdict["label"])

    def cancel_lesson(self) -> None:
        self.next_lesson = self._lesson = None

    def _take_lesson(self) -> None:
        if self.next_lesson is not None:
            self._lesson, self.next_lesson = self.next_lesson, None

    def _watch_button(self) -> None:
        pressed = bool(self._button and not self._button.value())
        if pressed and not self._pressed:
            self.start_sniff()
        self._pressed = pressed

    def _check_baseline(self) -> None:
        """Tell when the clean air leaves the range that the model was trained in, or returns."""
        if not self.judge or not self.loop.baseline:
            return
        self.judge.model.start()
        for age in range(self.loop.baseline):
            self.judge.feed(self.loop.ring.get(self.loop.late + age))
        drifted = self.judge.drifted()
        self._calm_checks = 0 if drifted else min(self._calm_checks + 1, CALM_CHECKS)
        if 0 < self._calm_checks < CALM_CHECKS:
            return
        if drifted and not self.drifted:
            self.notice("drifted", "the baseline has left the trained range", channel=drifted)
        elif self.drifted and not drifted:
            self.notice("undrifted", "the baseline is back in the trained range")
        self.drifted = drifted


def _window(config: "dict[str, Any]") -> "tuple[int, int]":
    """The readings in the rig's baseline and in its whole window, counted as the trainer does."""

    def count(seconds: float) -> int:
        return max(1, round(seconds * config["rate_hz"]))

    if not config["sniff"]:
        return 0, count(config["clips"]["window_s"])
    baseline = count(config["sniff"]["baseline_s"])
    return baseline, baseline + count(config["sniff"]["sniff_s"])
