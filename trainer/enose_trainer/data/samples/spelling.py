"""Joining labels or groups that differ only in how they were typed."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from enose_trainer.data.notes import Notes, card_line, listed


def _plain(name: str) -> str:
    """`Gin.` gives `gin`, and a spreadsheet's `1.0` gives `1`."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return text.removesuffix(".0") if text[:-2].lstrip("-").isdigit() else text.rstrip(".") or text


def common_spellings(
    counts: Counter[str], fixed: Collection[str], role: str, notes: Notes
) -> dict[str, str]:
    """For each name that is another spelling of a more common one, that more common name.

    The names in `fixed` are never changed. `role` is "label" or "group".
    """
    spellings = defaultdict(list)
    for name, _ in counts.most_common():
        spellings[_plain(name)].append(name)
    changes: dict[str, str] = {}
    for same in spellings.values():
        best = min(same, key=lambda name: name not in fixed)
        if others := [name for name in same if name != best and name not in fixed]:
            changes |= dict.fromkeys(others, best)
            apart = card_line("labels", {name: name for name in same})
            advice = f" To keep them apart, add {apart} to a card." if role == "label" else ""
            notes.warn(f"The {role} {listed(map(repr, others))} is read as {best!r}.{advice}")
    return changes


def models_spellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For each of `names` that is another spelling of exactly one `known` label, that label."""
    counts = Counter(map(_plain, known))
    by_plain = {_plain(label): label for label in known if counts[_plain(label)] == 1}
    return {n: by_plain[_plain(n)] for n in names if n not in known and _plain(n) in by_plain}
