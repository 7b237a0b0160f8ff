"""Fake chips. The fake for `enose.drivers.NAME` is the class `Fake` in the module `fakes.NAME`."""

import machine


class FakeChip:
    """The base class of the fakes. It is made from the same settings as the chip's driver.

    `values` holds what the chip senses, with one number in its channel's unit for each value of
    the driver. The fake of an ADC has `signals` instead: a function that gives the volts on each
    input. A subclass sets its registers in `power_on`.
    """

    def __init__(self, settings: dict) -> None:
        self.settings = settings
        self.values = [0.0] * len(settings["channels"])
        self.signals = {}
        self.plugged = True
        self.power_on()

    def power_on(self) -> None:
        pass

    def connect(self, buses: dict) -> None:
        """Put the chip on its I2C bus. A chip that is connected in another way overrides this."""
        bus = buses[self.settings["bus"]]["id"]
        machine.i2c_chips.setdefault(bus, {})[self.settings["address"]] = self

    def general_call(self, data: bytes) -> None:
        """Take a message that was sent to every chip on the I2C bus."""

    def value_for(self, place: int, ohms: float) -> "float | None":
        """Return what `values[place]` should be if a simulated sensor has `ohms`.

        None leaves that to `Wiring.expose`, which decides from the channel's unit.
        """
        return None

    def unplug(self) -> None:
        self.plugged = False

    def plug(self) -> None:
        """Plug the chip in again. It has then forgotten all its settings."""
        if not self.plugged:
            self.plugged = True
            self.power_on()


def estimate(ohms: float) -> float:
    """Return a made-up estimate of VOCs in ppb, which rises as the resistance falls."""
    return min(1e7 / ohms, 50_000)
