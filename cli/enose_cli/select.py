"""`enose select`."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Annotated

import typer

from enose_cli import options
from enose_cli.output import print_json, print_table, warn
from enose_cli.train import print_training, training_json
from enose_trainer.errors import EnoseError

if TYPE_CHECKING:
    from enose_trainer.recipe import Recipe
    from enose_trainer.screening import Screening, SensorSet


def command(
    data: options.Data,
    output: options.ModelOutput,
    max_sensors: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Keep at most this many sensors.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="A,B", help="Sensors that must be among them.")
    ] = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A=0.8,B=0.1",
            help="Each sensor's power or price; a bare number stands for all the others.",
        ),
    ] = None,
    best: Annotated[
        bool, typer.Option("--best", help="Take the best set, not the smallest that is near it.")
    ] = False,
    model: options.ModelName = None,
    sensors: options.Sensors = None,
    projection: options.Projection = None,
    max_bytes: options.MaxBytes = None,
    settings: options.Settings = None,
    recipe: options.RecipeFile = None,
    groups: options.Groups = None,
    seed: options.RecipeSeed = None,
    json: options.Json = False,
) -> None:
    """Find the fewest sensors that do the job, and train a model that needs only those."""
    from enose_cli.report import write_report
    from enose_trainer.common.own_files import check_model, check_page, report_path
    from enose_trainer.data import read_data
    from enose_trainer.model_file import save_nose
    from enose_trainer.recipe_file import read_recipe
    from enose_trainer.screening import select_sensors

    check_model(output, data)
    check_page(report_path(output))
    asked = read_recipe(
        recipe,
        model=model,
        projection=projection,
        sensors=options.names(sensors),
        max_bytes=max_bytes,
        seed=seed,
    )
    asked = _with_settings(asked, settings or ())
    dataset = read_data(data, options.names(groups), sensors=asked.sensors)
    costs = _parse_costs(cost, dataset.sensors) if cost else None
    screening = select_sensors(
        dataset, asked, max_sensors, options.names(keep) or (), costs, errors=0 if best else 1
    )
    training = screening.training
    report = write_report(training, output, screening)
    save_nose(training.nose, output)
    if json:
        print_json(training_json(training, report) | _screening_json(screening))
    else:
        _print_screening(screening)
        print_training(training, output, report)
    for warning in training.warnings:
        warn(warning)


def _with_settings(recipe: "Recipe", settings: Sequence[str]) -> "Recipe":
    """Give each `name=value` to the search or, if it has no such setting, to a named model."""
    from enose_trainer.genetic import Search
    from enose_trainer.recipe_file import parse_settings

    search, model = dict(recipe.search), dict(recipe.settings)
    of_search = {field.name for field in fields(Search)}
    for name, value in parse_settings(settings).items():
        (search if name in of_search or recipe.model == "auto" else model)[name] = value
    return replace(recipe, search=search, settings=model)


def _parse_costs(texts: Sequence[str], sensors: Sequence[str]) -> dict[str, float]:
    others: dict[str, float] = {}
    named: dict[str, float] = {}
    for item in options.names(",".join(texts)) or ():
        name, _, text = item.rpartition("=")
        try:
            value = float(text)
        except ValueError:
            raise EnoseError(f"--cost takes SENSOR=NUMBER or a bare number, not {item!r}") from None
        if name:
            named[name.strip()] = value
        else:
            others = dict.fromkeys(sensors, value)
    return others | named


def _screening_json(screening: "Screening") -> dict[str, object]:
    def points(front: Sequence["SensorSet"]) -> list[dict[str, object]]:
        return [{"size": len(point.sensors), **asdict(point)} for point in front]

    return {
        "front": points(screening.front),
        "cost_front": points(screening.cost_front),
        "frequency": screening.frequency,
        "evaluations": screening.evaluations,
        "quick_model": screening.quick_model,
    }


def _print_screening(screening: "Screening") -> None:
    form = "{:.1%}" if screening.training.nose.labels else "{:.3f}"
    for heading, front in (("Size", screening.front), ("Cost", screening.cost_front)):
        rows = [
            (
                "*" if point.chosen else "",
                len(point.sensors) if heading == "Size" else f"{point.cost:g}",
                f"{form.format(point.held_out)} ± {form.format(point.error)}",
                form.format(point.search_score),
                ", ".join(point.sensors),
            )
            for point in front
        ]
        if rows:
            print_table(("", heading, "Held out", "Search's own", "Sensors"), rows)
            typer.echo()
    typer.echo(f"Those are a quick {screening.quick_model} model's scores; * marks the choice.")
    shares = sorted(screening.frequency.items(), key=lambda item: -item[1])
    chosen = ", ".join(f"{name} {share:.0%}" for name, share in shares if share)
    typer.echo(f"Chosen across folds: {chosen}\n")
