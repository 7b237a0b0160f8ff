"""Recording labelled sniffs with the loop that will later judge them."""

import math
import random
import threading
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from enose_deploy.instrument import log
from enose_deploy.ports import VIRTUAL
from enose_deploy.recordings import Recordings
from enose_deploy.rig import Rig
from enose_deploy.session import rig_session
from enose_trainer.common.limits import MAX_CLASSES, MAX_FILES
from enose_trainer.common.safe_text import checked_name
from enose_trainer.errors import EnoseError


def record(
    rig: Rig,
    folder: Path,
    labels: Sequence[str],
    *,
    rounds: int = 5,
    group: str | None = None,
    amounts: Sequence[float] = (),
    amount_unit: str = "",
    port: str | None = None,
    seed: int = 0,
    enter: threading.Event | None = None,
) -> list[Path]:
    """Record each label, at each of `amounts`, once in each shuffled round. Returns the files.

    Each sniff is saved as it ends, so Ctrl-C or a pulled cable loses only the one in progress.
    The `group` is a new `sessionN` unless named. Setting `enter` starts a sniff.
    """
    recordings = Recordings.open(
        folder, rig, amount_unit if amounts else None, simulated=port == VIRTUAL
    )
    group = recordings.new_group() if group is None else _name(group, "--group")
    day = f"{seed} {group} {recordings.count(group)}"
    plan = plan_sniffs(labels, amounts, rounds, day)
    usual = sum(amounts) / len(amounts) if any(amounts) else 1.0
    saved: list[Path] = []
    try:
        with rig_session(port, rig, enter, day) as session:
            while len(saved) < len(plan):
                label, amount = plan[len(saved)]
                much = "" if amount is None else f" at {amount:g} {amount_unit}".rstrip()
                title = f"Sniff {len(saved) + 1} of {len(plan)}, {label}{much}"
                strength = 1.0 if amount is None else amount / usual
                readings = session.instrument.window(session.sniff(label, title, strength=strength))
                if readings is None:
                    log.warning("some readings were lost on the way, so that sniff comes again")
                else:
                    saved.append(recordings.save(readings, label, group, amount))
    except KeyboardInterrupt:
        log.info("Stopped after %d of %d sniffs.", len(saved), len(plan))
    except EnoseError as error:
        if not saved:
            raise
        raise type(error)(f"{error}. The {len(saved)} finished sniffs are in {folder}") from error
    return saved


def plan_sniffs(
    labels: Sequence[str], amounts: Sequence[float], rounds: int, seed: str
) -> list[tuple[str, float | None]]:
    """Each (label, amount) once in a round, so that drift and carry-over favour no label."""
    names = list(dict.fromkeys(_name(label, "--labels") for label in labels))
    if not 0 < len(names) <= MAX_CLASSES:
        raise EnoseError(f"--labels: name from 1 to {MAX_CLASSES} odours, such as gin,rum")
    if not all(math.isfinite(amount) and amount >= 0 for amount in amounts):
        raise EnoseError("--amounts: each must be a number, and not negative")
    levels: Sequence[float | None] = amounts or (None,)
    glasses = list(product(names, levels))
    if not 0 < rounds * len(glasses) <= MAX_FILES:
        raise EnoseError(f"--rounds: a session holds from 1 to {MAX_FILES:,} sniffs")
    rng = random.Random(seed)
    return [glass for _ in range(rounds) for glass in rng.sample(glasses, len(glasses))]


def _name(text: str, where: str) -> str:
    if name := checked_name(text, where):
        return name
    raise EnoseError(f"{where}: a name cannot be empty")
