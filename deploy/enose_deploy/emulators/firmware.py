"""Finding the official Raspberry Pi Pico firmware, which rp2040py downloads and caches."""

import logging
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from rp2040py.utils.firmware_retrieve import MICROPYTHON, retrieve

from enose_trainer.errors import EnoseError

PINNED_VERSION = "1.25.0"


def cached_firmware(version: str = PINNED_VERSION) -> Path | None:
    """The firmware's file if it has been downloaded before."""
    path = _cache_path(version)
    return path if path.is_file() else None


def find_firmware(firmware: str | None = None) -> Path:
    """The .uf2 file that `firmware` names, by its path or its MicroPython version."""
    if firmware and (firmware.lower().endswith(".uf2") or Path(firmware).is_file()):
        return Path(firmware)
    version = (firmware or PINNED_VERSION).removeprefix("v")
    if path := cached_firmware(version):
        return path
    logging.getLogger("enose").info("Downloading %s", _url(version))
    try:
        with suppress(OSError, HTTPException):
            path = retrieve(MICROPYTHON, version, board="pico")
    finally:
        if path is None:  # rp2040py would take half a file for the firmware next time.
            _cache_path(version).unlink(missing_ok=True)
    if path is None:
        raise EnoseError(
            f"cannot download {_url(version)}. Fetch it yourself and name the file with --firmware"
        )
    return path


def _cache_path(version: str) -> Path:
    return Path.home() / ".cache" / "rp2040py" / _url(version).rpartition("/")[2]


def _url(version: str) -> str:
    assert MICROPYTHON.boards is not None
    urls = MICROPYTHON.boards["pico"].fw
    if version not in urls:
        raise EnoseError(
            f"no Pico firmware is known as {version!r}: "
            f"give a version such as {PINNED_VERSION}, or a .uf2 file"
        )
    return urls[version]
