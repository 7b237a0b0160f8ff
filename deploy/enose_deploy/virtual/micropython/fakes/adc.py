"""Connects analogue signals to the pins of the board's own ADC."""

import machine

from fakes import FakeChip


class Fake(FakeChip):
    def connect(self, buses: dict) -> None:
        self.signals = machine.signals
        machine.adc_reference_v = self.settings["reference_uv"] / 1e6
