"""What every fake chip has: a plug."""


class FakeChip:
    """A subclass sets its registers in `power_on`."""

    def __init__(self) -> None:
        self.plugged = True
        self.power_on()

    def power_on(self) -> None:
        raise NotImplementedError

    def unplug(self) -> None:
        self.plugged = False

    def plug(self) -> None:
        """Plug the chip in again. It has forgotten all that it was told."""
        if not self.plugged:
            self.plugged = True
            self.power_on()
