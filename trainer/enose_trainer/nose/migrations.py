"""Bringing the content of an older `.enose` file up to today's format."""

from collections.abc import Callable, Mapping

from enose_trainer.nose.schema import FORMAT, Stored

MIGRATIONS: Mapping[int, Callable[[Stored], Stored]] = {}
"""For each earlier format, the function that turns its nose into one of the next format."""


def migrate(nose: Stored, version: int) -> Stored:
    """`nose`, which was read from a file of format `version`, in today's format."""
    for earlier in range(version, FORMAT):
        nose = MIGRATIONS[earlier](nose)
    return nose
