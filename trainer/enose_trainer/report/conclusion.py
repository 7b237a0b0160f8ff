"""The verdict in plain words with which a report opens."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from enose_trainer.health import health_warnings
from enose_trainer.report.scores import group_scores
from enose_trainer.report.separation import Separability
from enose_trainer.report.survey import Survey
from enose_trainer.training.results import Training

GOOD_SCORE = 0.9
WEAK_SCORE = 0.8
POOR_GAIN = 0.5  # The share of the way from chance to perfect below which a nose is of little use.
MANY_UNKNOWN = 0.2
LEAKS = {"clean_air": "the clean air before each sniff", "environment": "the environment"}

Tone: TypeAlias = Literal["good", "caution", "bad", "neutral"]


@dataclass(frozen=True)
class Conclusion:
    """A headline, the facts behind it, and the warnings that go with them."""

    tone: Tone
    headline: str
    detail: str
    warnings: tuple[str, ...]


def conclude_training(training: Training) -> Conclusion:
    """Judge a nose by the gravest thing that is known about it."""
    held_out = training.held_out
    tested = (
        "in groups (such as days) that it had not seen"
        if training.grouped
        else "in held-out samples"
    )
    facts, score, weak_spots = [], 0.0, _weak_spots(training)
    if amounts := held_out.amount_scores:
        score = amounts.r2
        facts = [
            f"Its amounts were typically {amounts.median_relative_error:.0%} off"
            + ("" if training.nose.labels else f" {tested}")
            + f", with R² {amounts.r2:.2f}."
        ]
    if held_out.accuracy is not None:
        score = held_out.accuracy
        named = (
            f"It named {score:.1%} of the odours correctly {tested}; "
            f"always giving the commonest label would score {training.controls.chance:.0%}."
        )
        facts = [named, *weak_spots, *facts]
    if held_out.unknown_rate > MANY_UNKNOWN:
        facts.append(f"It would have called {held_out.unknown_rate:.0%} of the samples unknown.")
    tone, headline = _judge(training, score, weak_spots)
    return Conclusion(tone, headline, " ".join(facts), training.warnings)


def conclude_data(survey: Survey, pairs: Separability | None) -> Conclusion:
    """Say what the data promises before any model is trained."""
    warnings, classes = tuple(health_warnings(survey.dataset)), survey.classes
    if classes.basis == "cluster":
        count = len(classes.names)
        found = f"fall most readily into {count} clusters" if count > 1 else "form one cluster"
        detail = "Clusters need not be odours. Training needs at least two labels or two amounts."
        return Conclusion("neutral", f"The {survey.noun}s {found}.", detail, warnings)
    if pairs is None:
        headline = f"The {classes.basis}s were not recorded often enough to be tested."
        return Conclusion("caution", headline, "Record each one again, on other days.", warnings)
    first, second, accuracy = pairs.hardest
    detail = (
        f"The hardest pair is “{first}” and “{second}”: a straight boundary between them gets "
        f"{accuracy:.0%} right on held-out {pairs.split.unit}, where chance is 50%. "
        "Training also checks whether something other than the odour explains a difference."
    )
    if accuracy < GOOD_SCORE:
        headline = f"Some {classes.basis}s are hard to tell apart."
        return Conclusion("caution", headline, detail, warnings)
    if not pairs.complete:
        headline = f"Some {classes.basis}s were not recorded often enough to be tested."
        return Conclusion("caution", headline, detail, warnings)
    if not pairs.split.grouped:
        headline = f"The {classes.basis}s stand apart, but with no groups that may not last."
        return Conclusion("caution", headline, detail, warnings)
    return Conclusion("neutral", f"The {classes.basis}s stand well apart.", detail, warnings)


def _weak_spots(training: Training) -> list[str]:
    """The worst label and the worst group, where a good average could hide them."""
    held_out, labels = training.held_out, training.nose.labels
    if not labels:
        return []
    right = np.bincount(held_out.truth, held_out.verdicts.best == held_out.truth, len(labels))
    recall = right / np.bincount(held_out.truth, minlength=len(labels))
    worst = {"label": (labels[recall.argmin()], recall.min())}
    if groups := group_scores(held_out):
        group = min(groups, key=lambda group: group.score)
        worst["group"] = group.name, group.score
    return [
        f"Its worst {kind}, “{name}”, scored {score:.0%}."
        for kind, (name, score) in worst.items()
        if score < WEAK_SCORE
    ]


def _judge(training: Training, score: float, weak_spots: list[str]) -> tuple[Tone, str]:
    controls, amounts = training.controls, training.held_out.amount_scores
    if controls.alarms:
        leaks = " and ".join(LEAKS[name] for name in controls.alarms)
        return "bad", f"Do not trust this result yet: {leaks} can predict the answer too."
    if score < controls.chance + POOR_GAIN * (1 - controls.chance):
        return "bad", "This nose is wrong too often to be of use."
    if not training.grouped:
        return "caution", "This result is likely to be too good: no day or batch was held out."
    if score < GOOD_SCORE or training.held_out.unknown_rate > MANY_UNKNOWN:
        return "caution", "This nose works, but not reliably."
    if weak_spots:
        return "caution", "This nose does well on average, but has a weak spot."
    if amounts and amounts.r2 < GOOD_SCORE:
        return "caution", "This nose names odours well, but its amounts are rough."
    if training.warnings:
        return "caution", "This nose held up on new groups, but read the warnings."
    return "good", "This nose held up on new groups, and no check raised an alarm."
