"""What all drivers share.

A driver is a module with a class `Driver(settings, bus)`. Its generator `run(values)` sets the chip
up, and then measures for ever. It yields the milliseconds to wait, or DONE once `values` holds an
integer or the cause of a fault for each channel. An OSError or a SensorError is a fault of every
channel, and `run` is then called anew for the next reading.

After DONE a driver rests until the next reading, unless it sets `free_running`. Its `stop()`, if it
has one, switches the heater off.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator, TypeAlias

    Settings: TypeAlias = dict[str, Any]
    Values: TypeAlias = list[int | str]
    Steps: TypeAlias = Iterator[int]

DONE = -1
LARGEST = 0x3FFF_FFFF  # the largest integer that a 32-bit board holds without allocating

NO_ANSWER = "no answer"
BAD_CHECKSUM = "bad checksum"
BAD_REPLY = "bad reply"
TIMED_OUT = "timed out"
WRONG_CHIP = "wrong chip"
NO_SIGNAL = "no signal"
SATURATED = "saturated"
HEATER_UNSTABLE = "heater unstable"
MISSED_STEP = "missed heater step"


class SensorError(Exception):
    """A chip has failed. The one argument is the cause."""
