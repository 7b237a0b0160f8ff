"""A stand-in for `machine`, with fake chips on its pins and buses.

A chip on I2C has `write(data)` and `read_into(buffer)`, and raises OSError for a NACK. One on SPI
has `exchange(sent, received)`. An analogue signal is a function that gives volts.
"""

import errno

import clock

levels = {}  # by pin: 0 or 1
duties = {}  # by pin: its PWM's duty, out of 65535
on_change = {}  # by pin: a function of its new level
signals = {}  # by pin: the signal on it
i2c_chips = {}  # by bus: chips by address
spi_chips = {}  # by the pin that selects it: a chip
adc_reference_v = 3.3


class Pin:
    IN, OUT = 0, 1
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
    """Twelve bits, stretched to sixteen as on a Pico."""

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
        """The chip that answers, once the time of a transfer of `size` bytes has passed."""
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
            received[index] = 0xFF  # nothing drives the line
        for pin in spi_chips:
            if spi_chips[pin].plugged and not levels.get(pin, 0):
                spi_chips[pin].exchange(sent, received)
