"""Reading a rig file, and checking it as a whole before anything reaches a board."""

import logging
import math
from collections import Counter
from pathlib import Path

from enose_deploy.rig.analog_chips import Ads1115, Mcp3008, OnChipAdc, analog_drivers
from enose_deploy.rig.boards import BOARDS
from enose_deploy.rig.parts import Driver, Rig
from enose_deploy.rig.schema import RigFile
from enose_deploy.rig.wiring_checks import bus_settings, check_addresses, check_pins, chip_place
from enose_trainer.common.toml_file import load_toml
from enose_trainer.errors import EnoseError

MAX_RIG_CHANNELS = 128
USB_SPARE_MA = 400
"""What is left of a USB port's 500 mA once the board has had its share."""

_RECORDED_COLUMNS = ("time_s", "label", "group", "amount")


def load_rig(path: str | Path) -> Rig:
    """Read and check a rig file. Doubtful settings are logged, and wrong ones raise EnoseError."""
    path = Path(path)
    if not path.exists():
        raise EnoseError(f"{path}: no such file; `enose init` writes a rig file")
    file = load_toml(path, RigFile)
    try:
        drivers = _drivers(file)
        check_pins(file)
        check_addresses(file)
        rig = Rig(
            path=path,
            board=file.board,
            rate_hz=file.rate_hz,
            warm_up_s=file.warm_up_s,
            stuck_s=file.stuck_s,
            sniff=file.sniff,
            clips=file.clips,
            pump_pin=file.pump_pin,
            button_pin=file.button_pin,
            buses=bus_settings(file),
            drivers=drivers,
        )
        for check in (_check_channels, _check_rate, _check_timing, _check_own_files):
            check(rig)
    except ValueError as error:
        raise EnoseError(f"{path}: {error}") from error
    if file.heater_power == "usb" and rig.heater_ma > USB_SPARE_MA:
        logging.getLogger("enose").warning(
            f"{path}: the heaters draw about {rig.heater_ma:.0f} mA, and USB has about "
            f'{USB_SPARE_MA} to spare: give them their own supply and set heater_power = "external"'
        )
    return rig


def _drivers(file: RigFile) -> tuple[Driver, ...]:
    drivers: list[Driver] = []
    for index, chip in enumerate(file.chips):
        try:
            if isinstance(chip, OnChipAdc | Ads1115 | Mcp3008):
                drivers += analog_drivers(chip, file.circuit, BOARDS[file.board])
            else:
                drivers.append(chip.on_board())
        except ValueError as error:
            raise ValueError(f"{chip_place(file, index)}: {error}") from error
    return tuple(drivers)


def _check_channels(rig: Rig) -> None:
    channels = rig.channels
    if len(channels) > MAX_RIG_CHANNELS:
        raise ValueError(f"it has {len(channels)} channels, and the limit is {MAX_RIG_CHANNELS}")
    if all(channel.role != "sensor" for channel in channels):
        raise ValueError("it has no gas sensor")
    # Recordings are read without regard to the case of a column's name.
    for name, count in Counter(channel.name.casefold() for channel in channels).items():
        if count > 1:
            raise ValueError(f"{count} channels are named {name!r}: give each its own name")
        if name in _RECORDED_COLUMNS:
            raise ValueError(f"recordings have their own column {name!r}: rename that channel")
    conditions = {channel.sensor: channel.conditions for channel in channels}
    for channel in channels:
        if conditions[channel.sensor] != channel.conditions:
            raise ValueError(f"two sensors are named {channel.sensor!r}: give each its own name")


def _check_rate(rig: Rig) -> None:
    """Refuse a rate at which some channel would repeat its last value."""
    reading_s = sum(d.busy_s for d in rig.drivers) + max(d.wait_s for d in rig.drivers)
    cycle_s = max(d.cycle_s for d in rig.drivers)
    slowest_s = max(reading_s, cycle_s)
    if rig.rate_hz * slowest_s > 1.005:
        step = 10.0 ** (math.floor(-math.log10(slowest_s)) - 2)
        fastest_hz = math.floor(1 / slowest_s / step) * step
        what = "a heater cycle" if cycle_s > reading_s else "reading every chip"
        raise ValueError(
            f"rate_hz = {rig.rate_hz:g} is too fast, because {what} takes {slowest_s:.4g} s: "
            f"set rate_hz = {fastest_hz:.3g} or less"
        )


def _check_timing(rig: Rig) -> None:
    sniff, clips = rig.sniff, rig.clips
    if sniff and not clips:
        spans = {"sniff.baseline_s": (sniff.baseline_s, 2), "sniff.sniff_s": (sniff.sniff_s, 1)}
        if sniff.trigger == "button" and rig.button_pin is None:
            raise ValueError('trigger = "button" needs a button_pin')
        whole_s = sniff.baseline_s + sniff.sniff_s + sniff.recovery_s
        if sniff.trigger == "timer" and (sniff.interval_s or 0) < whole_s:
            raise ValueError(
                f'trigger = "timer" needs an interval_s of at least {whole_s:g}, '
                "the time of a baseline, a sniff and its recovery"
            )
    elif clips and not sniff:
        spans = {"clips.window_s": (clips.window_s, 1)}
    else:
        raise ValueError("it needs either a table [sniff] or a table [clips], and not both")
    for key, (seconds, fewest) in spans.items():
        if round(seconds * rig.rate_hz) < fewest:
            raise ValueError(
                f"{key} = {seconds:g} is too short for rate_hz = {rig.rate_hz:g}: "
                f"make it at least {fewest / rig.rate_hz:.4g}"
            )


def _check_own_files(rig: Rig) -> None:
    for driver in rig.drivers:
        if driver.own_file and not (rig.path.parent / driver.own_file).is_file():
            raise ValueError(f"the driver {driver.own_file} is not in the rig file's folder")
