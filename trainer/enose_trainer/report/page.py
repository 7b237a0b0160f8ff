"""Gathering a report's figures and plots, and filling the templates with them."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from enose_trainer.data.dataset import Dataset
from enose_trainer.report import charts
from enose_trainer.report.conclusion import conclude_data, conclude_training
from enose_trainer.report.responses import response_curves, sensor_profiles
from enose_trainer.report.scores import confidence_bands, confusion, group_scores
from enose_trainer.report.separation import cluster_match, separability
from enose_trainer.report.survey import Sorting, survey_dataset
from enose_trainer.screening.results import Screening
from enose_trainer.training.results import Training


@dataclass(frozen=True)
class Memory:
    """What a nose's fixed-point table takes on a board, without the runtime's code."""

    flash_bytes: int
    ram_bytes: int


def data_report(dataset: Dataset) -> str:
    """The page about `dataset` alone, which need not have labels."""
    with charts.chart_style():
        facts = _data_facts(dataset)
    return _render("data.html", conclusion=conclude_data(facts["survey"], facts["pairs"]), **facts)


def training_report(
    training: Training, *, screening: Screening | None = None, memory: Memory | None = None
) -> str:
    """The page about a trained nose and its data.

    >>> from enose_trainer.simulation import simulate
    >>> from enose_trainer.training import train
    >>> "held up on new groups" in training_report(train(simulate()))
    True
    """
    with charts.chart_style():
        facts = _data_facts(training.dataset) | _training_facts(training, screening)
    conclusion = conclude_training(training)
    return _render("training.html", conclusion=conclusion, memory=memory, **facts)


def _data_facts(dataset: Dataset) -> dict[str, Any]:
    survey = survey_dataset(dataset)
    curves, profiles = response_curves(survey), sensor_profiles(survey)
    x_label = {"table": "feature", "clips": "seconds", "sniffs": "seconds from the onset"}
    sortings = filter(None, (survey.classes, survey.groups))
    return {
        "dataset": dataset,
        "title": "/".join(Path(dataset.source).parts[-2:]),
        "survey": survey,
        "class_sizes": np.bincount(survey.classes.numbers),
        "curves": curves,
        "curve_charts": curves and charts.curve_charts(curves, x_label[dataset.shape]),
        "profiles": profiles,
        "radar_charts": charts.radar_charts(profiles),
        "maps": [(sorting, charts.map_chart(survey, sorting)) for sorting in sortings],
        "pairs": separability(survey),
        "clusters": cluster_match(survey),
    }


def _training_facts(training: Training, screening: Screening | None) -> dict[str, Any]:
    nose, held_out = training.nose, training.held_out
    classes = Sorting("label", nose.labels or ("",), held_out.truth)
    true, estimated, named = held_out.amounts, held_out.verdicts.amount, bool(nose.labels)
    facts: dict[str, Any] = {
        "training": training,
        "nose": nose,
        "held_out": held_out,
        "held_out_classes": classes,
        "group_scores": group_scores(held_out),
        "screening": screening,
    }
    if named:
        facts |= {
            "confusion": confusion(nose.labels, held_out),
            "bands": confidence_bands(held_out),
        }
    if true is not None and estimated is not None:
        facts["amount_chart"] = charts.amount_chart(true, estimated, classes, nose.amount_unit)
    if screening:
        facts["front_chart"] = charts.front_chart(screening.front, named)
    if screening and screening.cost_front:
        facts["cost_chart"] = charts.front_chart(screening.cost_front, named, by_cost=True)
    return facts


def _percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}"


def _render(template: str, **facts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("enose_trainer.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "zip": zip,
        "isnan": np.isnan,
        "marks": charts.MARKS,
        "most_points": charts.MOST_POINTS,
        "most_bands": charts.MOST_BANDS,
    }
    environment.filters |= {
        "percent": _percent,
        "hundredths": lambda number: f"{number:z.2f}",
        "thousands": lambda number: f"{number:,.0f}",
        "kilobytes": lambda size: f"{size / 1000:.1f} kB",
    }
    return environment.get_template(template).render(version=version("enose"), **facts)
