"""Progress bars on standard error, drawn only on a terminal."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track as rich_track

Item = TypeVar("Item")
_console = Console(stderr=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` under a bar that disappears when they end."""
    yield from rich_track(
        items,
        description,
        total,
        console=_console,
        transient=True,
        disable=not _console.is_terminal,
    )
