"""Checking that a rig's pins, buses and addresses can all work at once.

Mistakes are raised as ValueError, to which the loader adds the file's name.
"""

from collections.abc import Iterator

from enose_deploy.rig.analog_chips import Converter, OnChipAdc
from enose_deploy.rig.boards import BOARDS
from enose_deploy.rig.digital_chips import Own
from enose_deploy.rig.keys import I2cBus, SpiBus
from enose_deploy.rig.schema import RigFile


def chip_place(file: RigFile, index: int) -> str:
    """How messages point to a chip: by its position in the file, counted from 1."""
    return f"chips[{index + 1}] ({file.chips[index].driver})"


def check_pins(file: RigFile) -> None:
    """Refuse a pin that the board lacks, that cannot do its job, or that has two jobs."""
    board = BOARDS[file.board]
    uses: dict[int, str] = {}
    for pin, use, only_read in _pins(file):
        if pin not in board.pins:
            raise ValueError(f"{use}: the {file.board} has no free GPIO {pin}")
        if pin in board.input_only and not only_read:
            raise ValueError(f"{use}: GPIO {pin} of the {file.board} is a bare input: use another")
        if pin in uses:
            raise ValueError(f"GPIO {pin} is used twice: by {uses[pin]} and by {use}")
        uses[pin] = use

    sensors = (s for chip in file.chips if isinstance(chip, Converter) for s in chip.sensors)
    heater_pins = {sensor.heater.pin for sensor in sensors if sensor.heater}
    for pin in heater_pins:
        if file.board == "pico" and pin + 16 in heater_pins:
            raise ValueError(f"GPIO {pin} and {pin + 16} share a PWM output: move one heater")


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
    """Each bus with the `id` of the board's controller that can drive its pins."""
    i2c = {name: bus for name, bus in (("i2c", file.i2c), ("i2c2", file.i2c2)) if bus}
    if len(i2c) > BOARDS[file.board].i2c_buses:
        raise ValueError(f"the {file.board} has one I2C bus: remove [i2c2]")
    pico = file.board == "pico"
    buses = {
        name: bus.model_dump() | {"id": _pico_i2c(name, bus) if pico else position}
        for position, (name, bus) in enumerate(i2c.items())
    }
    if len({bus["id"] for bus in buses.values()}) < len(buses):
        raise ValueError("[i2c] and [i2c2] are on one controller: their sda must be 2, 6... apart")
    if file.spi:
        buses["spi"] = file.spi.model_dump() | {"id": _pico_spi(file.spi) if pico else 1}
    return buses


def _pico_i2c(name: str, bus: I2cBus) -> int:
    # Counting up the GPIOs, the functions repeat as SDA0, SCL0, SDA1, SCL1.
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
            "[spi]: the pico has no SPI on these pins: use, say, miso = 16, sck = 18 and mosi = 19"
        )
    return controllers.pop()


def _pins(file: RigFile) -> Iterator[tuple[int, str, bool]]:
    """Every pin in use, what for, and whether an input without a pull-up will do."""
    for key in ("pump_pin", "button_pin"):
        if (pin := getattr(file, key)) is not None:
            yield pin, key, False
    for name in ("i2c", "i2c2", "spi"):
        for key, pin in getattr(file, name) or ():
            if key != "hz":
                yield pin, f"{name}.{key}", key == "miso"
    for index, chip in enumerate(file.chips):
        place = chip_place(file, index)
        if isinstance(chip, Converter):
            yield from ((pin, f"{use} of {place}", False) for pin, use in chip.pins())
        if isinstance(chip, OnChipAdc):
            inputs = {sensor.input: sensor.name for sensor in chip.sensors}
            yield from ((pin, f"the input of {name}", True) for pin, name in inputs.items())
        if isinstance(chip, Own):
            yield from ((pin, f"pins of {place}", True) for pin in chip.pins)
