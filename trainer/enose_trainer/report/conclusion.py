"""The verdict in plain words with which a report opens."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from enose_trainer.health import health_warnings
from enose_trainer.report.separation import Separability
from enose_trainer.report.survey import Survey
from enose_trainer.results import Training

GOOD_SCORE = 0.9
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
    held_out, chance = training.held_out, training.controls.chance
    tested = "in groups that it had not seen" if training.grouped else "in samples held out"
    facts, score = [], 0.0
    if scores := held_out.amount_scores:
        score = scores.r2
        facts.append(
            f"Its amounts were typically {scores.median_relative_error:.0%} off"
            + (f" {tested}" if held_out.accuracy is None else "")
            + f" (R² {scores.r2:.2f})."
        )
    if held_out.accuracy is not None:
        score = held_out.accuracy
        facts.insert(
            0,
            f"It named {score:.1%} of the odours correctly {tested}; "
            f"always giving the commonest label would score {chance:.0%}.",
        )
    if held_out.unknown_rate > MANY_UNKNOWN:
        facts.append(f"It would have called {held_out.unknown_rate:.0%} of them unknown.")
    tone, headline = _judge(training, score)
    return Conclusion(tone, headline, " ".join(facts), training.warnings)


def conclude_data(survey: Survey, pairs: Separability | None) -> Conclusion:
    """Say what the data promises before any model is trained."""
    warnings, classes = tuple(health_warnings(survey.dataset)), survey.classes
    if classes.basis == "cluster":
        count = len(classes.names)
        found = f"fall most readily into {count} clusters" if count > 1 else "form one cluster"
        detail = "Clusters need not be odours. Training needs at least two labels or two amounts."
        return Conclusion("neutral", f"The samples {found}.", detail, warnings)
    if pairs is None:
        headline = f"There are too few samples to tell whether the {classes.basis}s differ."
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
    if not pairs.split.grouped:
        headline = f"The {classes.basis}s stand apart, but with no groups that may not last."
        return Conclusion("caution", headline, detail, warnings)
    return Conclusion("neutral", f"The {classes.basis}s stand well apart.", detail, warnings)


def _judge(training: Training, score: float) -> tuple[Tone, str]:
    controls, amounts = training.controls, training.held_out.amount_scores
    if controls.alarms:
        leaks = " and ".join(LEAKS[name] for name in controls.alarms)
        gives = "gives" if len(controls.alarms) == 1 else "give"
        return "bad", f"Do not trust this result yet: {leaks} {gives} the answer away."
    if score < controls.chance + POOR_GAIN * (1 - controls.chance):
        return "bad", "This nose is wrong too often to be of use."
    if not training.grouped:
        return "caution", "This result is likely to be too good: no day or batch was held out."
    if score < GOOD_SCORE or training.held_out.unknown_rate > MANY_UNKNOWN:
        return "caution", "This nose works, but not reliably."
    if amounts and amounts.r2 < GOOD_SCORE:
        return "caution", "This nose names odours well, but its amounts are rough."
    if training.warnings:
        return "caution", "This nose held up on new groups, but read the warnings."
    return "good", "This nose held up on new groups, and no check raised an alarm."
