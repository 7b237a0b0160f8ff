"""What each supported board's pins can do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from enose_trainer.errors import EnoseError

LOGIC_V = 3.3
"""The level of every supported board's pins."""


@dataclass(frozen=True)
class Board:
    """Pins are GPIO numbers. `pins` leaves out those that the flash and the serial link take.

    The on-chip ADC reads truly between the two volts of `adc_range_v`, or from the first up to
    its reference if the second is None. `suggested` holds the pins that presets use.
    """

    pins: frozenset[int]
    adc_pins: tuple[int, ...]
    adc_range_v: tuple[float, float | None]
    suggested: Mapping[str, int]
    input_only: frozenset[int] = frozenset()
    i2c_buses: int = 2


BOARDS = {
    "pico": Board(
        pins=frozenset([*range(23), 26, 27, 28]),
        adc_pins=(26, 27, 28),
        adc_range_v=(0.04, None),  # a grounded input reads well above zero
        suggested={"sda": 4, "scl": 5, "pump": 15, "button": 14},
    ),
    # Wi-Fi takes the second ADC of an ESP32, so only the first one's pins are listed.
    "esp32": Board(
        pins=frozenset(
            [0, 2, 4, 5, *range(12, 16), 18, 19, 21, 22, 23, 25, 26, 27, *range(32, 40)]
        ),
        adc_pins=(32, 33, 34, 35, 36, 37, 38, 39),
        adc_range_v=(0.15, 2.45),
        suggested={"sda": 21, "scl": 22, "pump": 26, "button": 27},
        input_only=frozenset(range(34, 40)),
    ),
    "esp32-s3": Board(
        pins=frozenset([*range(19), 21, *range(33, 43), *range(45, 49)]),
        adc_pins=(4, 5, 6, 7, 1, 2, 3, 8, 9, 10),
        adc_range_v=(0.05, 3.1),
        suggested={"sda": 8, "scl": 9, "pump": 15, "button": 16},
    ),
    "esp32-c3": Board(
        pins=frozenset(range(11)),
        adc_pins=(0, 1, 3, 4, 2),
        adc_range_v=(0.05, 2.5),
        suggested={"sda": 6, "scl": 7, "pump": 10, "button": 5},
        i2c_buses=1,
    ),
}


def board_named(machine: str) -> str:
    """The board that a firmware's `sys.implementation._machine` stands for.

    >>> board_named("Generic ESP32S3 module with ESP32-S3")
    'esp32-s3'
    """
    chip = machine.rpartition(" with ")[2].lower()
    family = re.match(r"esp32(?:-?([chps]\d+))?", chip)
    board = "-".join(filter(None, ("esp32", family[1]))) if family else chip
    if chip.startswith(("rp2040", "rp2350")):
        return "pico"
    if board not in BOARDS:
        raise EnoseError(
            f"the board calls itself {machine!r:.80}, and enose knows the pins of "
            f"{', '.join(BOARDS)} only"
        )
    return board
