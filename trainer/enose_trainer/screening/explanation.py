"""Saying in words why a set of sensors was chosen, and what it gives up."""

from enose_trainer.screening.choice import Choice, Tolerance
from enose_trainer.screening.fronts import Limits
from enose_trainer.screening.unknowns import UnknownsBySet

NOTABLE_LOSS = 0.2
"""A set that rejects this much less of the unknown odours than all sensors gets a warning."""


def describe_choice(choice: Choice, limits: Limits, tolerance: Tolerance) -> str:
    """Why `choice.chosen` was chosen."""
    good = "about as well as the best" if tolerance.errors else "best"
    extreme = "cheapest" if limits.costs else "smallest"
    if limits.least == limits.most and not limits.costs:
        return f"This is the best set of {_count(limits.most)} that the search found."
    if choice.chosen == choice.by_score:
        return f"This is the {extreme} set that scores {good}."
    reasons = []
    if choice.alone != choice.by_score:
        reasons.append("it lets more unknown odours pass")
    if choice.chosen != choice.alone:
        reasons.append(
            f"most repeats on part of the data chose a {'dearer' if limits.costs else 'larger'} "
            "set, and the held-out figure comes from them"
        )
    return (
        f"A set of {_count(len(choice.by_score.sensors))} also scores {good}, but "
        f"{'. Also, '.join(reasons)}. This is the {extreme} set without such a drawback."
    )


def describe_loss(sensors: tuple[str, ...], unknowns: UnknownsBySet) -> str:
    """A warning if `sensors` reject far fewer unknown odours than all do, or an empty text."""
    everything = unknowns.everything
    own, full = unknowns.of(sensors), unknowns.of(everything)
    shares = {"made-up odours": (own.made_up, full.made_up)}
    if own.left_out and full.left_out:
        left_out = own.left_out.rejected, full.left_out.rejected
        shares["a label that is left out of training"] = left_out
    kind, (few, many) = max(shares.items(), key=lambda item: item[1][1] - item[1][0])
    if many - few <= NOTABLE_LOSS:
        return ""
    return (
        f"With {_count(len(sensors))} the nose rejects only {few:.0%} of {kind}, and with all "
        f"{len(everything)} it rejects {many:.0%}. It may name a strange odour with high "
        "confidence. Keep more sensors if other odours can occur."
    )


def _count(sensors: int) -> str:
    return "1 sensor" if sensors == 1 else f"{sensors} sensors"
