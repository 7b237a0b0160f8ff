"""A fake of the SGP40."""

import errno

from fakes.sensirion import FakeSensirion, checked


class Fake(FakeSensirion):
    """`values` holds the raw count. It heats from its first measurement until told to stop."""

    def power_on(self) -> None:
        super().power_on()
        self.heating = False

    def obey(self, command: bytes) -> tuple:
        if command == b"\x36\x15":
            self.heating = False
            return (), 1_000
        arguments = [checked(command[k] << 8 | command[k + 1]) for k in range(2, len(command), 3)]
        if len(arguments) != 2 or command != b"\x26\x0f" + b"".join(arguments):
            raise OSError(errno.EIO)
        self.heating = True
        return self.values, 30_000
