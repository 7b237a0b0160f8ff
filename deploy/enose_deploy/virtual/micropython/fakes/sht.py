"""A fake of the SHT3x and the SHT4x."""

import errno

from fakes.sensirion import FakeSensirion


class Fake(FakeSensirion):
    """`values` holds degrees Celsius and percent humidity."""

    def obey(self, command: bytes) -> tuple:
        celsius, percent = self.values
        temperature = (celsius + 45) / 175 * 65535
        if self.settings["part"] == "sht3x" and command == b"\x24\x00":
            return (temperature, percent / 100 * 65535), 15_500
        if self.settings["part"] == "sht4x" and command == b"\xfd":
            return (temperature, (percent + 6) / 125 * 65535), 8_300
        raise OSError(errno.EIO)
