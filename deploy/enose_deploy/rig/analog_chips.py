"""The rig file's ADCs, and the analogue sensors on their inputs."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from enose_deploy.rig.boards import LOGIC_V, Board
from enose_deploy.rig.keys import Milliamps, Name, Ohms, Pin, Seconds, Table, Volts
from enose_deploy.rig.parts import Driver, RigChannel

_HEATER_MA = {"TGS2600": 42.0, "TGS2602": 56.0}
_MQ_HEATER_MA = 160.0  # 800 mW at 5 V; assumed of any part that is not listed
_TOLERATED_V = 0.3  # how far above its chip's supply an input survives
_MUX_SETTLING_S = 0.002


class Circuit(Table):
    """The sensor and its load in series across the supply, and a divider across the load."""

    sensor_supply_v: Volts | None = None
    load_ohms: Ohms | None = None
    divider_ohms: list[Ohms] | None = None

    @field_validator("divider_ohms")
    @classmethod
    def _two_or_none(cls, resistors: list[int]) -> list[int]:
        if len(resistors) not in (0, 2):
            raise ValueError("give [upper, lower] resistors, or [] for no divider")
        return resistors


class HeaterStep(Table):
    volts: Annotated[float, Field(ge=0, le=24)]
    seconds: Seconds


class Heater(Table):
    """A heater that a transistor on `pin` switches to its supply."""

    pin: Pin
    supply_v: Volts = 5.0
    steps: Annotated[list[HeaterStep], Field(min_length=1, max_length=10)]


class AnalogSensor(Circuit):
    """One sensor. Circuit keys that it leaves out come from the file's `[circuit]`."""

    name: Name
    input: Pin
    mux_input: Annotated[int, Field(ge=0, le=15)] | None = None
    part: Name | None = None
    unit: Literal["ohm", "V"] = "ohm"
    heater_ma: Milliamps | None = None
    heater: Heater | None = None

    def within(self, circuit: Circuit) -> "AnalogSensor":
        """This sensor with the shared circuit's values in place of those that it lacks."""
        return self.model_copy(update={k: v for k, v in circuit if getattr(self, k) is None})

    @property
    def peak_v(self) -> float:
        """The most that the sensor can put on its ADC input."""
        upper, lower = self.divider_ohms or (0, 1)
        return (self.sensor_supply_v or 0) * lower / (upper + lower)

    def channels(self) -> tuple[RigChannel, ...]:
        keys = {"part", "sensor_supply_v", "load_ohms"}
        if self.unit == "V":
            keys.add("divider_ohms")  # it loads the output, which only the step to ohms undoes
        conditions = self.model_dump(include=keys, exclude_none=True)
        names = [self.name]
        if self.heater:
            conditions["heater"] = [step.model_dump() for step in self.heater.steps]
            names = [f"{self.name}_{step}" for step in range(len(self.heater.steps))]
        decimals = 6 if self.unit == "V" else 0
        return tuple(
            RigChannel(name, self.name, self.unit, decimals, conditions=conditions)
            for name in names
        )

    def current_ma(self) -> float:
        listed = _HEATER_MA.get((self.part or "").upper(), _MQ_HEATER_MA)
        return listed if self.heater_ma is None else self.heater_ma


class Converter(Table):
    """What every ADC has. A 74HC4067 in front of it is addressed by `mux_pins`, S0 first."""

    sensors: Annotated[list[AnalogSensor], Field(min_length=1, max_length=128)]
    mux_pins: list[Pin] = Field(default=[], max_length=4)

    def pins(self) -> Iterator[tuple[int, str]]:
        """The output pins that this chip takes, each with its use."""
        yield from ((pin, "mux_pins") for pin in self.mux_pins)
        yield from ((s.heater.pin, f"the heater of {s.name}") for s in self.sensors if s.heater)


class OnChipAdc(Converter):
    driver: Literal["adc"]
    reference_v: Annotated[float, Field(ge=2, le=3.6)] | None = None


class ExternalAdc(Converter):
    supply_v: Annotated[float, Field(ge=2.7, le=5.5)] = LOGIC_V
    level_shifter: bool = False


class Ads1115(ExternalAdc):
    driver: Literal["ads1115"]
    bus: Literal["i2c", "i2c2"] = "i2c"
    address: Literal[0x48, 0x49, 0x4A, 0x4B] = 0x48
    reference_v: float = 4.096
    samples_per_s: Literal[64, 128, 250, 475, 860] = 128

    @field_validator("reference_v")
    @classmethod
    def _a_full_scale(cls, volts: float) -> float:
        scales = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256)
        if volts not in scales:
            raise ValueError(f"the ADS1115's full scale is one of {scales}, not {volts:g}")
        return volts


class Mcp3008(ExternalAdc):
    driver: Literal["mcp3008"]
    bus: Literal["spi"] = "spi"
    cs_pin: Pin
    reference_v: Annotated[float, Field(ge=0.25, le=5.5)] = LOGIC_V

    def pins(self) -> Iterator[tuple[int, str]]:
        yield self.cs_pin, "cs_pin"
        yield from super().pins()


def analog_drivers(
    chip: OnChipAdc | Ads1115 | Mcp3008, circuit: Circuit, board: Board
) -> Iterator[Driver]:
    """One driver for the chip's steadily heated sensors, and one for each heater cycle.

    Raises ValueError for wiring that cannot work or would do damage.
    """
    sensors = [sensor.within(circuit) for sensor in chip.sensors]
    supply_v = chip.supply_v if isinstance(chip, ExternalAdc) else LOGIC_V
    settings, conversion_s = _converter_settings(chip, board)
    _check_inputs(chip, board)
    for sensor in sensors:
        _check_circuit(sensor, supply_v, settings["top_uv"] / 1e6)

    modules = ("analog_input", "arithmetic", chip.driver, *(["mux4067"] if chip.mux_pins else []))
    if chip.mux_pins:
        conversion_s = 2 * conversion_s + _MUX_SETTLING_S
    if steady := [sensor for sensor in sensors if not sensor.heater]:
        yield Driver(
            modules=("analog", *modules),
            settings=settings | {"sensors": [_sensor_settings(s) for s in steady]},
            channels=tuple(channel for sensor in steady for channel in sensor.channels()),
            busy_s=conversion_s * len(steady),
            heater_ma=sum(sensor.current_ma() for sensor in steady),
        )
    for sensor in sensors:
        if heater := sensor.heater:
            yield Driver(
                modules=("heater_cycle", *modules),
                settings=settings | {"sensor": _sensor_settings(sensor)} | heater.model_dump(),
                channels=sensor.channels(),
                cycle_s=sum(step.seconds for step in heater.steps),
                heater_ma=sensor.current_ma(),
            )


def _converter_settings(
    chip: OnChipAdc | Ads1115 | Mcp3008, board: Board
) -> tuple[dict[str, Any], float]:
    """The board's settings for the ADC, and about how long one conversion takes."""
    if isinstance(chip, OnChipAdc):
        floor_v, calibrated_top_v = board.adc_range_v
        if calibrated_top_v and chip.reference_v:
            raise ValueError("this board's ADC is calibrated at the factory: remove reference_v")
        reference_v = calibrated_top_v or chip.reference_v or LOGIC_V
        top_v, conversion_s = reference_v * 0.998, 0.003
    else:
        _check_supply(chip)
        reference_v = chip.reference_v
        if isinstance(chip, Ads1115):
            codes, offset_codes, conversion_s = 32768, 8, 1.1 / chip.samples_per_s + 0.004
        else:
            codes, offset_codes, conversion_s = 1024, 1, 0.002
        floor_v = reference_v * offset_codes / codes
        top_v = min(reference_v * (codes - 1.5) / codes, chip.supply_v)
    settings = chip.model_dump(include={"bus", "address", "samples_per_s", "cs_pin", "mux_pins"})
    volts = {"reference_uv": reference_v, "floor_uv": floor_v, "top_uv": top_v}
    microvolts = {key: round(value * 1e6) for key, value in volts.items()}
    return {"converter": chip.driver} | settings | microvolts, conversion_s


def _sensor_settings(sensor: AnalogSensor) -> dict[str, Any]:
    settings = sensor.model_dump(include={"input", "mux_input", "unit", "load_ohms"})
    return settings | {
        "supply_uv": round((sensor.sensor_supply_v or 0) * 1e6),
        "divider_ohms": sensor.divider_ohms or [],
    }


def _check_supply(chip: Ads1115 | Mcp3008) -> None:
    if chip.supply_v > LOGIC_V + _TOLERATED_V and not chip.level_shifter:
        raise ValueError(
            f"at supply_v = {chip.supply_v:g}, its bus would put {chip.supply_v:g} V on the "
            f"board's {LOGIC_V} V pins: run it from {LOGIC_V} V, or fit a level shifter and set "
            "level_shifter = true"
        )
    if isinstance(chip, Mcp3008) and chip.reference_v > chip.supply_v:
        raise ValueError(f"reference_v must not be above supply_v, which is {chip.supply_v:g}")


def _check_inputs(chip: OnChipAdc | Ads1115 | Mcp3008, board: Board) -> None:
    inputs = {"adc": sorted(board.adc_pins), "ads1115": range(4), "mcp3008": range(8)}[chip.driver]
    taken: list[AnalogSensor] = []
    for sensor in chip.sensors:
        if sensor.input not in inputs:
            mistake = (
                "no ADC that enose can use" if chip.driver == "adc" else "no place on the chip"
            )
            raise ValueError(
                f"input {sensor.input} of {sensor.name} has {mistake}: "
                f"use one of {', '.join(map(str, inputs))}"
            )
        if sensor.mux_input is not None:
            needed = max(sensor.mux_input.bit_length(), 1)
            if len(chip.mux_pins) < needed:
                raise ValueError(
                    f"mux_input {sensor.mux_input} of {sensor.name} needs {needed} mux_pins"
                )
        for other in taken:
            positions = {sensor.mux_input, other.mux_input}
            if other.input == sensor.input and (None in positions or len(positions) == 1):
                raise ValueError(f"{other.name} and {sensor.name} are on the same input")
        taken.append(sensor)


def _check_circuit(sensor: AnalogSensor, supply_v: float, top_v: float) -> None:
    needed = ["sensor_supply_v", *(["load_ohms"] if sensor.unit == "ohm" else [])]
    for key in needed:
        if getattr(sensor, key) is None:
            raise ValueError(f"{sensor.name} has no {key}: set it there or under [circuit]")
    if sensor.peak_v > supply_v + _TOLERATED_V:
        # The smallest upper resistor that is safe above 10 kΩ, to the next 10 kΩ.
        upper = 10_000 * int((sensor.sensor_supply_v or 0) / supply_v)
        raise ValueError(
            f"{sensor.name} can put {sensor.peak_v:.3g} V on an input that takes {supply_v:g} V"
            f"{', even with its divider' if sensor.divider_ohms else ', and has no divider'}: "
            f"fit one such as divider_ohms = [{upper}, 10000]"
        )
    if sensor.heater and max(s.volts for s in sensor.heater.steps) > sensor.heater.supply_v:
        raise ValueError(f"a heater step of {sensor.name} is above the heater's supply_v")
    if top_v < 0.85 * sensor.peak_v:
        logging.getLogger("enose").warning(
            f"{sensor.name} can give {sensor.peak_v:.3g} V, and its ADC reads up to "
            f"{top_v:.3g} V: a strong odour will saturate it"
        )
