"""Checking that a rig's pins, buses and addresses can all work at once.

Mistakes are raised as ValueError. The loader adds the file's name to the message.
"""

from collections.abc import Iterator

from enose_deploy.rig.analog import Converter
from enose_deploy.rig.boards import BOARDS
from enose_deploy.rig.chip import PinUse
from enose_deploy.rig.keys import I2cBus, SpiBus
from enose_deploy.rig.schema import RigFile


def chip_place(file: RigFile, index: int) -> str:
    """Name a chip for a message, by its position in the file, counted from 1."""
    return f"chips[{index + 1}] ({file.chips[index].driver})"


def pin_uses(file: RigFile) -> dict[int, str]:
    """Return what each pin is used for.

    A pin is refused if the board lacks it, if it cannot do its job, or if it has two jobs.
    """
    board = BOARDS[file.board]
    uses: dict[int, str] = {}
    for pin, use, only_read in _pins(file):
        if pin not in board.pins:
            raise ValueError(f"{use}: the {file.board} has no free GPIO {pin}")
        if pin in board.input_only and not only_read:
            raise ValueError(f"{use}: GPIO {pin} of the {file.board} is only an input: use another")
        if pin in uses:
            raise ValueError(f"GPIO {pin} is used twice: by {uses[pin]} and by {use}")
        uses[pin] = use

    sensors = (s for chip in file.chips if isinstance(chip, Converter) for s in chip.sensors)
    heater_pins = {sensor.heater.pin for sensor in sensors if sensor.heater}
    for pin in heater_pins:
        if file.board == "pico" and pin + 16 in heater_pins:
            raise ValueError(f"GPIO {pin} and {pin + 16} share a PWM output: move one heater")
    return uses


def check_addresses(file: RigFile) -> None:
    """Refuse a chip on a bus that the file lacks, and two chips at one address."""
    taken: dict[tuple[str, int], str] = {}
    for index, chip in enumerate(file.chips):
        place = chip_place(file, index)
        bus, address = getattr(chip, "bus", None), getattr(chip, "address", None)
        if bus and getattr(file, bus) is None:
            raise ValueError(f"{place} needs a table [{bus}] with the pins of its bus")
        if bus and address:
            if (bus, address) in taken:
                raise ValueError(
                    f"{taken[bus, address]} and {place} both have the address {address:#04x} on "
                    f"[{bus}]: give one of them another address, or the other I2C bus"
                )
            taken[bus, address] = place


def bus_settings(file: RigFile) -> dict[str, dict[str, int]]:
    """Return the keys of each bus, with the `id` of the controller that can drive its pins."""
    i2c = {name: bus for name, bus in (("i2c", file.i2c), ("i2c2", file.i2c2)) if bus}
    if len(i2c) > BOARDS[file.board].i2c_buses:
        raise ValueError(f"the {file.board} has one I2C bus: remove [i2c2]")
    pico = file.board == "pico"
    buses = {
        name: bus.model_dump() | {"id": _pico_i2c(name, bus) if pico else position}
        for position, (name, bus) in enumerate(i2c.items())
    }
    if len({bus["id"] for bus in buses.values()}) < len(buses):
        raise ValueError(
            "[i2c] and [i2c2] are on one controller: put one sda on GPIO 0, 4, 8, 12, 16 or 20, "
            "and the other on GPIO 2, 6, 10, 14, 18 or 26"
        )
    if file.spi:
        buses["spi"] = file.spi.model_dump() | {"id": _pico_spi(file.spi) if pico else 1}
    return buses


def _pico_i2c(name: str, bus: I2cBus) -> int:
    # From GPIO 0 upwards, the pins' functions repeat as SDA0, SCL0, SDA1, SCL1.
    if bus.sda % 2 or bus.scl % 4 != bus.sda % 4 + 1:
        raise ValueError(
            f"[{name}]: the pico has no I2C with sda = {bus.sda} and scl = {bus.scl}: "
            "use an even pin for sda and the next one for scl"
        )
    return bus.sda // 2 % 2


def _pico_spi(bus: SpiBus) -> int:
    # The functions repeat as MISO, CS, SCK, MOSI, and the controller changes every 8 pins.
    pins = (bus.miso, bus.sck, bus.mosi)
    controllers = {pin // 8 % 2 for pin in pins}
    if [pin % 4 for pin in pins] != [0, 2, 3] or len(controllers) > 1:
        raise ValueError(
            "[spi]: the pico has no SPI on these pins: "
            "use for example miso = 16, sck = 18 and mosi = 19"
        )
    return controllers.pop()


def _pins(file: RigFile) -> Iterator[PinUse]:
    for key in ("pump_pin", "button_pin"):
        if (pin := getattr(file, key)) is not None:
            yield PinUse(pin, key)
    if outputs := file.outputs:
        for key in ("ready", "fault", "unknown"):
            if (pin := getattr(outputs, key)) is not None:
                yield PinUse(pin, f"outputs.{key}")
        labels = {pin: label for label, pin in outputs.labels.items()}
        yield from (PinUse(pin, f"the output for {label!r}") for pin, label in labels.items())
    for name in ("i2c", "i2c2", "spi"):
        for key, pin in getattr(file, name) or ():
            if key != "hz":
                yield PinUse(pin, f"{name}.{key}", only_read=key == "miso")
    for index, chip in enumerate(file.chips):
        for pin, use, only_read in chip.used_pins():
            yield PinUse(pin, f"{use} of {chip_place(file, index)}", only_read)
