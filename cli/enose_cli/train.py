"""`enose train`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enose_cli import options
from enose_cli.output import print_json, warn
from enose_cli.scores import evaluation_json, print_evaluation

if TYPE_CHECKING:
    from enose_trainer.training.results import Training


def command(
    data: options.Data,
    output: options.ModelOutput,
    model: options.ModelName = None,
    sensors: options.Sensors = None,
    hidden: options.Hidden = None,
    projection: options.Projection = None,
    max_bytes: options.MaxBytes = None,
    compensate: Annotated[
        bool, typer.Option("--compensate", help="Correct for the environment, if that helps.")
    ] = False,
    settings: options.Settings = None,
    recipe: options.RecipeFile = None,
    groups: options.Groups = None,
    seed: options.RecipeSeed = None,
    json: options.Json = False,
) -> None:
    """Train a model, measure it on held-out data, and write it with its report."""
    from enose_cli.report import write_report
    from enose_trainer.common.own_files import check_model, check_page, report_path
    from enose_trainer.data import read_data
    from enose_trainer.model_file import save_nose
    from enose_trainer.recipe_file import parse_widths, read_recipe
    from enose_trainer.training import train

    check_model(output, data)
    check_page(report_path(output))
    asked = read_recipe(
        recipe,
        settings or (),
        model=model,
        projection=projection,
        hidden=parse_widths(hidden),
        sensors=options.names(sensors),
        max_bytes=max_bytes,
        compensate=compensate or None,
        seed=seed,
    )
    training = train(read_data(data, options.names(groups), sensors=asked.sensors), asked)
    report = write_report(training, output)
    save_nose(training.nose, output)
    if json:
        print_json(training_json(training, report))
    else:
        print_training(training, output, report)
    for warning in training.warnings:
        warn(warning)


def training_json(training: "Training", report: Path) -> dict[str, object]:
    return {
        **evaluation_json(training.held_out),
        "split": training.split,
        "model": training.nose.method,
        "labels": training.nose.labels,
        "sensors": training.nose.sensors,
        "channels": [channel.name for channel in training.nose.frontend.channels],
        "controls": asdict(training.controls),
        "candidates": [asdict(candidate) for candidate in training.candidates],
        "warnings": training.warnings,
        "report": str(report),
    }


def print_training(training: "Training", output: Path, report: Path) -> None:
    nose, controls = training.nose, training.controls
    typer.echo(f"Model:     {nose.method}")
    if nose.labels:
        typer.echo(f"Labels:    {', '.join(nose.labels)}")
    typer.echo(f"Sensors:   {', '.join(nose.sensors)}")
    typer.echo(f"Held out:  {training.split}")
    print_evaluation(training.held_out, nose.amount_unit)
    form = "{:.0%}" if nose.labels else "R² {:.2f}"
    scores = {"clean air": controls.clean_air, "environment": controls.environment}
    measured = [f"{name} {form.format(v)}" for name, v in scores.items() if v is not None]
    if measured:
        typer.echo(f"Controls:  {', '.join(measured)}; chance is {form.format(controls.chance)}")
    typer.echo(f"Wrote {output} and {report}")
