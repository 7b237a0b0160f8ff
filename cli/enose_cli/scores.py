"""How the commands show an evaluation."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from enose_trainer.evaluation import Evaluation


def evaluation_json(evaluation: "Evaluation") -> dict[str, object]:
    amounts = evaluation.amount_scores
    return {
        "samples": len(evaluation.truth),
        "accuracy": evaluation.accuracy,
        "verdict_accuracy": evaluation.verdict_accuracy,
        "unknown_rate": evaluation.unknown_rate,
        "r2": amounts and amounts.r2,
        "rmse": amounts and amounts.rmse,
        "median_relative_error": amounts and amounts.median_relative_error,
    }


def print_evaluation(evaluation: "Evaluation", amount_unit: str) -> None:
    if evaluation.accuracy is not None:
        typer.echo(f"Accuracy:  {evaluation.accuracy:.1%} of {len(evaluation.truth):,} samples")
        typer.echo(
            f"Verdicts:  {evaluation.verdict_accuracy:.1%} right with the unknown test, "
            f"which rejects {evaluation.unknown_rate:.1%}"
        )
    else:
        typer.echo(f"Unknown:   {evaluation.unknown_rate:.1%} of {len(evaluation.truth):,} samples")
    if amounts := evaluation.amount_scores:
        error = f"{amounts.rmse:.3g} {amount_unit}".rstrip()
        typer.echo(
            f"Amounts:   R² {amounts.r2:.3f}, RMSE {error}, "
            f"median error {amounts.median_relative_error:.1%}"
        )
