"""Holding simulated odours under the virtual board's sensors, in place of a user."""

import zlib
from typing import Any

import numpy as np

from enose_deploy.instrument import Event, Instrument, describe_trouble, log
from enose_deploy.link import Board
from enose_trainer.common.safe_text import printable
from enose_trainer.errors import EnoseError
from enose_trainer.simulation import NOISE, pour, random_day, sensor_array

CLEAN_AIR = "air"
LONGEST_WAIT_S = 60


class SimulatedHand:
    """Each gas channel of the rig is one sensor of the simulated array. `day` seeds all chance."""

    def __init__(self, day: str) -> None:
        self._rng = np.random.default_rng(zlib.crc32(day.encode()))
        self._readings_left: float | None = None

    def connect(self, board: Board, config: dict[str, Any]) -> str:
        """Wire the board's fake chips to the simulated air."""
        count = sum(channel["role"] == "sensor" for channel in config["channels"])
        self._array = array = sensor_array(count)
        self._day = day = random_day(count, self._rng)
        temperature, humidity = day.climate.tolist()
        clean = array.clean_ohms * np.exp(day.baseline + array.humidity_effect * (humidity - 45))
        sensors = np.column_stack([clean, array.rise_s, array.recovery_s]).tolist()
        climate = {"C": temperature, "%RH": humidity, "Pa": 101_325.0}
        seed = int(self._rng.integers(2**30))
        board.run(
            f"from air import Air\nair = Air({config!r}, {sensors!r}, {climate!r}, {NOISE}, {seed})"
        )
        log.info("The virtual board's sensors and odours are simulated.")
        return "on_event=air.on_event, commands=air.commands"

    def attend(self, instrument: Instrument) -> None:
        instrument.observers.append(self._on_event)
        instrument.send("go")

    def present(self, instrument: Instrument, odour: str, strength: float, title: str) -> None:
        status = instrument.status
        poured = pour(0.0 if odour == CLEAN_AIR else strength, self._rng)
        levels = self._day.gain * np.log(self._array.response(odour, poured))
        lines = [f"level {sensor} {level:.5f}" for sensor, level in enumerate(levels)]
        if status.trigger != "onset" or not levels.any():
            lines.append("sniff")
        else:
            self._readings_left = LONGEST_WAIT_S * status.rate_hz + 10
        instrument.board.write_line("\n".join([*lines, "go"]))

    def tick(self, instrument: Instrument) -> None:
        pass

    def _on_event(self, event: Event) -> None:
        """Nobody is there to mend a fault or to press Enter, so waiting would never end."""
        if event["event"] == "fault":
            raise EnoseError(
                f"{printable(describe_trouble(event) or '')}, on the virtual board, whose sensors "
                "lie between 2 and 100 kΩ and which has no stand-in for a driver of your own"
            )
        if event["event"] == "state":
            self._readings_left = None
        elif event["event"] == "reading" and self._readings_left is not None:
            self._readings_left -= 1
            if self._readings_left < 0:
                raise EnoseError("the simulated odour is too faint to start a sniff by its onset")
