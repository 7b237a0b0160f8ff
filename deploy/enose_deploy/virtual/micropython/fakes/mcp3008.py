"""A fake of the MCP3008."""

import machine

from fakes import FakeChip


class Fake(FakeChip):
    """It converts once for each rise of its select pin, and leaves the leading bits floating."""

    def connect(self, buses: dict) -> None:
        machine.spi_chips[self.settings["cs_pin"]] = self
        machine.on_change[self.settings["cs_pin"]] = self._select_changed

    def power_on(self) -> None:
        self._ready = machine.levels.get(self.settings["cs_pin"], 0) == 1

    def exchange(self, sent: bytes, received: bytearray) -> None:
        if self._ready and sent[0] == 1:
            signal = self.signals.get((sent[1] >> 4) - 8)  # Codes 0 to 7 are pairs of inputs.
            microvolts = signal() * 1e6 if signal else 0
            code = min(round(microvolts / self.settings["reference_uv"] * 1024), 1023)
            received[1], received[2] = 0xF8 | code >> 8, code & 0xFF
        self._ready = False

    def _select_changed(self, level: int) -> None:
        self._ready = self._ready or level == 1
