"""The limits that the manual states. Input past one of them is refused before any real work."""

from pathlib import Path

from enose_trainer.errors import EnoseError

MAX_FILE_BYTES = 256 * 2**20
"""One data file. A workbook's sheets count at their unpacked size."""

MAX_JSON_RECORDS_BYTES = 64 * 2**20
"""One JSON document of records. It takes many times its size in memory while it is parsed."""

MAX_FILES = 100_000
MAX_LINES = 5_000_000
"""Lines in one data file."""

MAX_VALUES = 100_000_000
"""Lines times columns in one data set. They take 800 MB as floats."""

MAX_SAMPLES = 500_000
MAX_TABLE_VALUES = 20_000_000
"""Rows times channels in a feature table. Training works on all of them, and not on a summary."""

MAX_CHANNELS = 1024
MAX_CLASSES = 255
MAX_AMOUNTS = 16
MAX_NAME_LENGTH = 200
"""Characters in a label, a group or a channel's name."""

MIN_RATE_HZ = 1e-5
MAX_RATE_HZ = 1e4

MAX_MAGNITUDE = 1e30
"""A reading must fit into the 32-bit floats of ONNX."""

MAX_SETTINGS_BYTES = 2**20
"""A card, a rig file or a recipe."""

MAX_MODEL_BYTES = 256 * 2**20
"""A .enose file, packed or unpacked."""


def check_values(place: str, values: int) -> None:
    """Refuse a data set with too many values."""
    if values > MAX_VALUES:
        raise EnoseError(
            f"{place}: has more than the limit of {MAX_VALUES:,} values (lines times columns). "
            "Use fewer files, or keep fewer readings per second."
        )


def check_samples(place: str, samples: int, table_channels: int = 0) -> None:
    """Refuse a data set with too many samples, or a feature table with too many values."""
    if samples > MAX_SAMPLES:
        raise EnoseError(f"{place}: has more than the limit of {MAX_SAMPLES:,} samples")
    if samples * table_channels > MAX_TABLE_VALUES:
        raise EnoseError(f"{place}: has more than the limit of {MAX_TABLE_VALUES:,} table values")


def read_bounded(path: Path, limit: int) -> bytes:
    """The content of an ordinary file of at most `limit` bytes."""
    try:
        if not path.is_file():
            raise EnoseError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        size = path.stat().st_size
        if size > limit:
            raise EnoseError(
                f"{path}: the file has {size:,} bytes, and the limit is {limit / 2**20:g} MiB"
            )
        return path.read_bytes()
    except OSError as error:
        raise EnoseError(f"{path}: cannot read the file: {error.strerror}") from error
