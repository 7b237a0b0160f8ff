"""A fake of the BME680 and BME688, in forced and in parallel mode.

It finds the raw numbers for its `values` by searching the data sheet's floating-point formulas,
with made-up calibration constants. It shares no code with the driver.
"""

from struct import pack

import clock

from fakes import FakeChip

T1, T2, T3 = 26000, 26300, 3
P1, P2, P3, P4, P5, P6, P7, P8, P9, P10 = 36500, -10400, 88, 7000, -120, 30, 40, -3000, -2400, 30
H1, H2, H3, H4, H5, H6, H7 = 763, 1013, 0, 45, 20, 120, -100
G1, G2, G3, HEAT_VALUE, HEAT_RANGE, RANGE_ERROR = -30, -12000, 18, 45, 1, -1
_K1 = {5: -1, 7: -0.8, 10: -0.2, 11: -0.5, 13: -1}
_K2 = {4: 0.1, 5: 0.7, 7: -0.8, 8: -0.1}
_OVERSAMPLING = (0, 1, 2, 4, 8, 16, 16, 16)


class FakeBme68x(FakeChip):
    """`values` holds the ohms at each step, then degrees Celsius, percent humidity and pascals.

    A field keeps its old data until its measurement ends. In parallel mode, three fields are
    overwritten in turn, most hold no gas measurement, and some gas measurements come twice.
    """

    slowness = 1.0  # This multiplies the time of every measurement.
    heater_works = True  # The stability bit shows this.
    reading_clears_new = True  # If this is false, a field is still marked as new after a read.

    def __init__(self, settings: dict) -> None:
        self._is_bme688 = settings["part"] == "bme688"
        super().__init__(settings)
        self.values[-3:] = [22.0, 45.0, 101_325.0]

    def value_for(self, place: int, ohms: float) -> float:
        return 10 * ohms

    def power_on(self) -> None:
        registers = self.registers = bytearray(256)
        registers[0xD0], registers[0xF0] = 0x61, self._is_bme688
        registers[0x8A:0x98] = pack("<hbBHhbBhh", T2, T3, 0, P1, P2, P3, 0, P4, P5)
        registers[0x98:0xA1] = pack("<bbHhhB", P7, P6, 0, P8, P9, P10)
        registers[0xE1:0xE4] = bytes((H2 >> 4, (H2 & 15) << 4 | H1 & 15, H1 >> 4))
        registers[0xE4:0xEF] = pack("<bbbBbHhbb", H3, H4, H5, H6, H7, T1, G2, G1, G3)
        registers[0:5] = pack("<bBBBb", HEAT_VALUE, 0, HEAT_RANGE << 4 | 6, 0, RANGE_ERROR << 4)
        self._pointer = self._measurements = self._step = self._ticks = self._ends_at_us = 0
        self._repeated_step = None

    @property
    def heating(self) -> bool:
        self._catch_up()
        return self.registers[0x74] & 3 != 0

    def write(self, data: bytes) -> None:
        self._catch_up()
        self._pointer = data[0]
        for index in range(0, len(data) - 1, 2):
            register, value = data[index], data[index + 1]
            if (register, value) == (0xE0, 0xB6):
                self.power_on()
            elif not self.heating:  # The chip ignores settings while it measures.
                self.registers[register] = value
                if register == 0x74:
                    self._ends_at_us = clock.now_us + self._duration_us()

    def read_into(self, buffer: bytearray) -> None:
        self._catch_up()
        read = range(self._pointer, self._pointer + len(buffer))
        buffer[:] = self.registers[read.start : read.stop]
        for status in (0x1D, 0x2E, 0x3F):
            if status in read and self.reading_clears_new:
                self.registers[status] &= 0x7F

    def _duration_us(self) -> int:
        registers = self.registers
        codes = (registers[0x74] >> 5, registers[0x74] >> 2 & 7, registers[0x72] & 7)
        us = 1963 * sum(_OVERSAMPLING[code] for code in codes) + 4293
        if registers[0x74] & 3 == 1:
            us += 1000 + 1000 * _time(registers[0x64 + (registers[0x71] & 15)])
        else:
            us += 477 * _time(registers[0x6E])
        return int(us * self.slowness)

    def _catch_up(self) -> None:
        """Finish the measurements whose time has come."""
        registers = self.registers
        while registers[0x74] & 3 and clock.now_us >= self._ends_at_us:
            if registers[0x74] & 3 == 1:
                self._fill(0x1D, registers[0x71] & 15, True)
                registers[0x74] &= 0xFC
            else:
                self._tick()
                self._ends_at_us += self._duration_us()
            self._measurements += 1

    def _tick(self) -> None:
        """Write the next field of parallel mode."""
        start = 0x1D + 17 * (self._measurements % 3)
        self._ticks += 1
        if self._ticks >= self.registers[0x64 + self._step]:
            self._fill(start, self._step, True)
            self._repeated_step = self._step if self._measurements % 4 == 0 else None
            self._step, self._ticks = (self._step + 1) % (self.registers[0x71] & 15), 0
        elif self._repeated_step is not None:
            self._fill(start, self._repeated_step, True)
            self._repeated_step = None
        else:
            self._fill(start, self._step, False)

    def _fill(self, start: int, step: int, with_gas: bool) -> None:
        registers = self.registers
        field = bytearray(17)
        field[0], field[1] = 0x80 | step, self._measurements & 0xFF
        gas_place = 15 if self._is_bme688 else 13
        if with_gas:
            field[2:10] = _environment(*self.values[-3:])
            if registers[0x71] & 0x30 == (0x20 if self._is_bme688 else 0x10):
                raw, gas_range = self._gas(self.values[step])
                heated = self.heater_works and registers[0x5A + step] and not registers[0x70] & 8
                flags = 0x30 if heated else 0x20
                field[gas_place : gas_place + 2] = pack(">H", raw << 6 | flags | gas_range)
        registers[start : start + 17] = field

    def _gas(self, ohms: float) -> tuple:
        """Return the raw number and the range that come nearest to `ohms`."""
        for gas_range in range(14 if self._is_bme688 else 16):  # Real BME688s stop at range 13.
            if self._is_bme688:
                raw = 512 + (1e6 * 2 ** (18 - gas_range) / ohms - 4096) / 3
            else:
                middle = 8e6 / (1 + _K2.get(gas_range, 0) / 100) / 2**gas_range
                span = (1340 + 5 * RANGE_ERROR) * (1 + _K1.get(gas_range, 0) / 100)
                raw = 512 + (middle / ohms - 1) * span
            if raw <= 1023:
                break
        return min(max(round(raw), 0), 1023), gas_range


def fine_temperature(raw: int) -> float:
    rise = raw / 16384 - T1 / 1024
    return rise * T2 + rise**2 * T3 / 4


def humidity(raw: int, celsius: float) -> float:
    gain = H2 / 2**18 * (1 + H4 * celsius / 2**14 + H5 * celsius**2 / 2**20)
    linear = (raw - 16 * H1 - H3 * celsius / 2) * gain
    return linear + (H6 / 2**14 + H7 * celsius / 2**21) * linear**2


def pressure(raw: int, celsius: float) -> float:
    warmth = celsius * 2560 - 64000
    offset = (warmth**2 * P6 / 2**17 + 2 * warmth * P5) / 4 + 65536 * P4
    span = P1 * (1 + (P3 * warmth**2 / 2**14 + P2 * warmth) / 2**34)
    rough = (2**20 - raw - offset / 4096) * 6250 / span
    bend = P9 * rough**2 / 2**31 + P8 * rough / 2**15 + P10 * (rough / 256) ** 3 / 2**17
    return rough + (bend + 128 * P7) / 16


def _environment(celsius: float, percent: float, pascals: float) -> bytes:
    return (
        (_search(lambda raw: -pressure(raw, celsius), -pascals, 20) << 4).to_bytes(3, "big")
        + (_search(fine_temperature, celsius * 5120, 20) << 4).to_bytes(3, "big")
        + _search(lambda raw: humidity(raw, celsius), percent, 16).to_bytes(2, "big")
    )


def _search(rising: object, target: float, bits: int) -> int:
    """Return the largest raw number at which a rising function does not pass `target`."""
    raw = 0
    for bit in range(bits - 1, -1, -1):
        if rising(raw | 1 << bit) <= target:
            raw |= 1 << bit
    return raw


def _time(code: int) -> int:
    return (code & 0x3F) << 2 * (code >> 6)
