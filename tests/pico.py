"""The Pico firmware for tests, which never download it."""

import pytest

from enose_deploy.emulators.firmware import PINNED_VERSION, cached_firmware


def firmware():
    """The cached firmware's path. Without it, the calling test is skipped."""
    return cached_firmware() or pytest.skip(
        f"Pico firmware {PINNED_VERSION} is not cached; `enose emulate --board pico` downloads it"
    )
