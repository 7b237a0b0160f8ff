"""Teaching a flashed board an odour, and listing, copying and forgetting what it was taught."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path

from enose_deploy.instrument import Event, log
from enose_deploy.session import flashed_session
from enose_trainer.common.atomic import write_atomically
from enose_trainer.common.safe_text import checked_name
from enose_trainer.errors import EnoseError


@dataclass(frozen=True)
class Taught:
    """The sniffs of each label, the most that fit, and why the model cannot use them, if so."""

    counts: dict[str, int]
    capacity: int
    problem: str | None


def teach(
    label: str,
    *,
    sniffs: int = 5,
    port: str | None = None,
    seed: int = 0,
    enter: threading.Event | None = None,
) -> Taught:
    """Have the board keep `sniffs` sniffs of `label`, which its model may know or not.

    The board saves each as it ends. Setting `enter` starts a sniff.
    """
    label = checked_name(label, "the label")
    with flashed_session(port, enter, f"{seed} teach {label}") as session:
        before = _taught(session.instrument.ask("taught", "taught"))
        if before.problem:
            raise EnoseError(
                f"nothing can be taught while {before.problem}: "
                "use --copy FILE to keep them, then --forget-all"
            )
        room = before.capacity - sum(before.counts.values())
        if sniffs > room:
            raise EnoseError(
                f"the board has room for {room} more taught sniffs, not {sniffs}: "
                "use --sniffs, or --forget a label"
            )
        rivals = set()
        try:
            for number in range(1, sniffs + 1):
                title = f"Sniff {number} of {sniffs}, {label}"
                rivals.add(session.sniff(label, title, until="learned")["taken_for"])
        except KeyboardInterrupt:
            log.info("Stopped. The finished sniffs are kept.")
        if others := sorted(rivals - {None, label}):
            log.warning(
                "the board took %s for %s. It may now confuse them, unless that was drift: teach "
                "those too, or record them all and train again",
                label,
                ", ".join(others),
            )
        return _taught(session.instrument.ask("taught", "taught"))


def list_taught(port: str | None = None) -> Taught:
    """What the board has been taught."""
    with flashed_session(port) as session:
        return _taught(session.instrument.ask("taught", "taught"))


def copy_taught(path: Path, port: str | None = None) -> Taught:
    """Save the board's taught sniffs as a new file, in the format that the board keeps."""
    if path.exists():
        raise EnoseError(f"{path} exists, and is not overwritten: choose another name")
    with flashed_session(port) as session:
        content = session.instrument.ask("copy", "copy")["content"]
        write_atomically(path, json.dumps(content, ensure_ascii=False).encode())
        return _taught(session.instrument.ask("taught", "taught"))


def forget(label: str | None, port: str | None = None) -> Taught:
    """Forget the taught sniffs of `label`, or with None all of them."""
    name = None if label is None else checked_name(label, "--forget")
    with flashed_session(port) as session:
        command = "forget-all" if name is None else "forget"
        return _taught(session.instrument.ask(command, "taught", name))


def _taught(event: Event) -> Taught:
    return Taught(dict(sorted(event["counts"].items())), event["capacity"], event["problem"])
