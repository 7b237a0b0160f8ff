"""The 74HC4067, which switches one of 16 signals to an ADC input. Its enable pin is grounded."""

from time import sleep_us

from machine import Pin

_SETTLING_US = 1000


class Multiplexer:
    def __init__(self, pins: "list[int]") -> None:
        self._pins = [Pin(pin, Pin.OUT, value=0) for pin in pins]  # S0, the lowest bit, is first

    def select(self, position: int) -> None:
        for pin in self._pins:
            pin.value(position & 1)
            position >>= 1
        sleep_us(_SETTLING_US)
