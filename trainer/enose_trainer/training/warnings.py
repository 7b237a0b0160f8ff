"""Plain words on why a held-out figure may not hold, and what to do about it."""

from enose_trainer.evaluation import Evaluation
from enose_trainer.features.table import FeatureTable
from enose_trainer.health import health_warnings
from enose_trainer.training.results import Controls
from enose_trainer.training.splits import Split

NO_GROUPS = (
    "The data has fewer than two groups, so the figure is likely to be too good, and the unknown "
    "test, set without seeing any drift, is likely to be too strict. Record on several days, and "
    "give each day its own group."
)
STRETCHES = (
    "A label has only one recording, so parts of it had to be tested against its other parts. "
    "That shows only that the recordings differ, not that the odours do. Record each label again."
)
LEAKS = {
    "clean_air": (
        "The clean air before each sniff predicts the {target} by itself ({score}). The sensors "
        "were in a different state for different samples, so the figure may reflect when they were "
        "recorded rather than what they smell of. Interleave the samples within every session, "
        "and let the sensors recover fully between sniffs."
    ),
    "environment": (
        "The environment channels alone, their missing values included, predict the {target} "
        "({score}). Gas sensors respond to temperature and humidity, so the model may be reading "
        "the room. Record every {target} under the same conditions, interleaved, on several days."
    ),
}
NEAR_CHANCE = 0.1


def find_warnings(
    table: FeatureTable, split: Split, held_out: Evaluation, controls: Controls
) -> tuple[str, ...]:
    """Everything that a user should know before trusting `held_out`, gravest first."""
    dataset, found = table.dataset, []
    if table.labels and (lost := [repr(k) for k in dataset.labels if k not in table.labels]):
        found.append(
            f"The model does not know {', '.join(lost)}: no run with such a label fills a window. "
            "Record longer runs, or set a shorter window_s in a card."
        )
    for name in controls.alarms:
        value = getattr(controls, name)
        if held_out.accuracy is None:
            found.append(LEAKS[name].format(target="amount", score=f"R² {value:.2f}"))
        else:
            score = f"{value:.0%}, where chance is {controls.chance:.0%}"
            found.append(LEAKS[name].format(target="label", score=score))
    if split.unit == "stretches of recordings":
        found.append(STRETCHES)
    if not split.grouped:
        found.append(NO_GROUPS)
    chance = controls.chance
    if held_out.accuracy is not None and held_out.accuracy < chance + NEAR_CHANCE * (1 - chance):
        found.append(
            f"On held-out {split.unit} the model does little or no better than always giving the "
            f"commonest label ({chance:.0%})."
        )
    if held_out.amount_scores is not None and held_out.amount_scores.r2 < NEAR_CHANCE:
        found.append(
            f"On held-out {split.unit} the amount estimates are little or no better than always "
            f"giving the mean amount (R² {held_out.amount_scores.r2:.2f})."
        )
    return (*found, *health_warnings(dataset))
