"""A stand-in for `machine`, with fake chips on its pins and buses.

A chip on I2C has `write(data)` and `read_into(buffer)`, and raises OSError for a NACK. One on SPI
has `exchange(sent, received)`. An analogue signal is a function that gives volts.
"""

import errno

import clock

# The keys of these dictionaries are pins.
levels = {}  # The level of the pin, 0 or 1.
duties = {}  # The duty of its PWM, out of 65535.
on_change = {}  # A function that is called with its new level.
signals = {}  # The analogue signal on it.
pulses = {}  # The widths in microseconds of the pulses that are about to arrive.
spi_chips = {}  # The chip that it selects.

i2c_chips = {}  # For each bus, the chips by their address.
adc_reference_v = 3.3
watchdog = None  # The WDT that was made last.


def disable_irq() -> int:
    return 0


def enable_irq(state: int) -> None:
    pass


def time_pulse_us(pin: "Pin", level: int, timeout_us: int) -> int:
    if not pulses.get(pin.number):
        clock.advance(timeout_us)
        return -1
    width_us = pulses[pin.number].pop(0)
    clock.advance(50 + width_us)
    return width_us


class WDT:
    """It never resets the board. `fed_ms` holds the ticks at which it was last fed."""

    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        global watchdog
        watchdog = self
        self.timeout = timeout
        self.feed()

    def feed(self) -> None:
        self.fed_ms = clock.ticks_ms()


class Pin:
    IN, OUT, OPEN_DRAIN = 0, 1, 2
    PULL_UP, PULL_DOWN = 1, 2

    def __init__(self, number: int, mode: int = -1, pull: int = -1, *, value: int = -1) -> None:
        self.number = number
        if value >= 0:
            self.value(value)
        elif pull == Pin.PULL_UP:
            levels.setdefault(number, 1)

    def value(self, level: int = -1) -> "int | None":
        if level < 0:
            return levels.get(self.number, 0)
        level = 1 if level else 0
        changed = levels.get(self.number, 0) != level
        levels[self.number] = level
        if changed and self.number in on_change:
            on_change[self.number](level)
        return None

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)


class PWM:
    def __init__(self, pin: Pin, *, freq: int, duty_u16: int) -> None:
        self._number = pin.number
        self.duty_u16(duty_u16)

    def duty_u16(self, duty: int) -> None:
        duties[self._number] = duty


class ADC:
    """It has 12 bits, which are stretched to 16 as on a Pico."""

    def __init__(self, pin: Pin) -> None:
        self._number = pin.number

    def read_u16(self) -> int:
        volts = signals[self._number]()
        code = min(max(round(volts / adc_reference_v * 4096), 0), 4095)
        return code << 4 | code >> 8


class I2C:
    def __init__(self, number: int, *, sda: Pin, scl: Pin, freq: int = 400_000) -> None:
        self._chips = i2c_chips.setdefault(number, {})
        self._byte_us = 9_000_000 // freq
        self._register = bytearray(1)

    def writeto(self, address: int, data: bytes) -> int:
        if address == 0:
            for chip in self._chips.values():
                chip.general_call(data)
        else:
            self._address(address, len(data)).write(data)
        return len(data)

    def readfrom_into(self, address: int, buffer: bytearray) -> None:
        self._address(address, len(buffer)).read_into(buffer)

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        self.writeto(address, bytes((register,)) + data)

    def readfrom_mem_into(self, address: int, register: int, buffer: bytearray) -> None:
        self._register[0] = register
        self.writeto(address, self._register)
        self.readfrom_into(address, buffer)

    def readfrom(self, address: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.readfrom_into(address, buffer)
        return bytes(buffer)

    def readfrom_mem(self, address: int, register: int, size: int) -> bytes:
        self.writeto(address, bytes((register,)))
        return self.readfrom(address, size)

    def _address(self, address: int, size: int) -> object:
        """Let the time of a transfer of `size` bytes pass, and return the chip that answers."""
        clock.advance((size + 1) * self._byte_us)
        chip = self._chips.get(address)
        if chip is None or not chip.plugged:
            raise OSError(errno.EIO)
        return chip


class SPI:
    def __init__(self, number: int, baudrate: int, **settings: object) -> None:
        self._byte_us = 8_000_000 // baudrate

    def write_readinto(self, sent: bytes, received: bytearray) -> None:
        clock.advance(len(sent) * self._byte_us)
        for index in range(len(received)):
            received[index] = 0xFF  # This is what a line reads when no chip drives it.
        for pin in spi_chips:
            if spi_chips[pin].plugged and not levels.get(pin, 0):
                spi_chips[pin].exchange(sent, received)
