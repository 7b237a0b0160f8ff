"""The report's plots, as SVG to put inline.

Text stays text, so that the browser's fonts draw every script and nothing is read as a formula.
Titles and legends are left to the page, which can wrap them.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.fitting.method import thin
from enose_trainer.report.responses import Curves, Profiles
from enose_trainer.report.survey import Sorting, Survey
from enose_trainer.screening.results import SensorSet

COLOURS = (
    *("#2f6fb5", "#e0821f", "#2a9471", "#c9424c", "#8461b8"),
    *("#8a6240", "#d974b4", "#9a9b27", "#35aec6", "#2c3440"),
)
MARKS = tuple((colour, marker) for marker, colour in product("o^", COLOURS))
"""The colour and marker of each class that is drawn."""
INK, GREY, RULE = "#56606e", "#a3abb6", "#e4e7ec"
MOST_POINTS = 900
MOST_BANDS = 5
LONGEST_SPOKE = 10
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "enose",
    "text.parse_math": False,
    "font.size": 9,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw within this, whatever the user's own Matplotlib settings are."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def curve_charts(curves: Curves, x_label: str) -> list[Markup]:
    """For each panel, every class's median, with its quartiles if there are few classes."""
    charts = []
    for panel in curves.quartiles:
        axes = _axes(3.2, 2.1, x_label)
        for (low, median, high), (colour, marker) in zip(panel, MARKS, strict=False):
            if len(panel) <= MOST_BANDS:
                axes.fill_between(curves.x, low, high, color=colour, alpha=0.13, linewidth=0)
            axes.plot(curves.x, median, "-" if marker == "o" else "--", color=colour, linewidth=1.4)
        axes.margins(x=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        charts.append(_svg(axes))
    return charts


def radar_charts(profiles: Profiles) -> list[Markup]:
    """A radar plot for each class, all on one scale."""
    spokes = len(profiles.names)
    ring = np.arange(spokes + 1) % spokes
    across, up = np.sin(2 * np.pi * ring / spokes), np.cos(2 * np.pi * ring / spokes)
    names = [n if len(n) <= LONGEST_SPOKE else f"{n[:4]}…{n[-5:]}" for n in profiles.names]
    side = 1.2 + 0.1 * max(3, *map(len, names))  # Room for the names beside a circle of radius 1.
    reach = 1.25 * max(float(np.abs(profiles.quartiles).max()), 0.5)
    charts = []
    for quartiles, (colour, _) in zip(profiles.quartiles, MARKS, strict=False):
        low, median, high = 0.5 + quartiles[:, ring] / (2 * reach)
        axes = Figure((2.6, 2.6 * 1.27 / side)).add_axes((0, 0, 1, 1))
        axes.set(xlim=(-side, side), ylim=(-1.27, 1.27))
        axes.set_axis_off()
        axes.plot(across, up, color=RULE)
        axes.plot(
            np.outer(across, (0, 1, 0)).flat, np.outer(up, (0, 1, 0)).flat, color=RULE, lw=0.7
        )
        axes.plot(across / 2, up / 2, "--", color=GREY, linewidth=0.9)
        band = [np.r_[high * way, (low * way)[::-1]] for way in (across, up)]
        axes.fill(*band, color=colour, alpha=0.22, linewidth=0)
        axes.plot(median * across, median * up, "o-", color=colour, linewidth=1.5, markersize=2.5)
        for name, x, y in zip(names, across, up, strict=False):
            anchor = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
            axes.text(1.06 * x, 1.13 * y, name, ha=anchor, va="center", color=INK, size=8)
        charts.append(_svg(axes))
    return charts


def map_chart(survey: Survey, sorting: Sorting) -> Markup:
    """The first two principal components, coloured by `sorting`."""
    x_label, y_label = (f"PC{k + 1} ({survey.variance[k]:.0%} of the variance)" for k in (0, 1))
    axes = _axes(5, 3.8, x_label, y_label)
    _scatter(axes, survey.points, sorting, thin(survey.classes.numbers, MOST_POINTS, seed=0))
    return _svg(axes)


def amount_chart(true: Floats, estimated: Floats, classes: Sorting, unit: str) -> Markup:
    """Estimated against true amounts, with the line on which they would be equal."""
    unit = f" ({unit})" if unit else ""
    axes = _axes(5, 3.8, f"true amount{unit}", f"estimated amount{unit}")
    span = np.nanmin(true), np.nanmax(true)
    axes.plot(span, span, "--", color=GREY, linewidth=1)
    rows = thin(classes.numbers, MOST_POINTS, seed=0)
    _scatter(axes, np.column_stack([true, estimated]), classes, rows)
    return _svg(axes)


def front_chart(front: Sequence[SensorSet], accuracy: bool, *, by_cost: bool = False) -> Markup:
    """The held-out score and the search's own, against the number of sensors or their cost."""
    axes = _axes(5, 3.2, "cost" if by_cost else "sensors", "accuracy" if accuracy else "R²")
    x = np.array([point.cost if by_cost else len(point.sensors) for point in front], dtype=float)
    held_out = np.array([point.held_out for point in front])
    chosen = np.array([point.chosen for point in front])
    axes.plot(x, [point.search_score for point in front], "--", color=GREY)
    axes.plot(x, held_out, "o-", color=COLOURS[0], markersize=4)
    axes.plot(x[chosen], held_out[chosen], "o", color=COLOURS[1], markersize=12, fillstyle="none")
    if not by_cost:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if accuracy:
        axes.set_ylim(min(axes.get_ylim()[0], 0.9), 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _svg(axes)


def _axes(width: float, height: float, x_label: str, y_label: str = "") -> Axes:
    """Fixed margins, in inches: working them out would double the time that a chart takes."""
    left, bottom, spare = 0.65 if y_label else 0.45, 0.42, 0.1
    box = left / width, bottom / height, 1 - (left + spare) / width, 1 - (bottom + spare) / height
    axes = Figure((width, height)).add_axes(box, xlabel=x_label, ylabel=y_label)
    axes.locator_params(nbins=5)
    return axes


def _scatter(axes: Axes, points: Floats, sorting: Sorting, rows: Ints) -> None:
    numbers, drawn = sorting.numbers[rows], sorting.drawn
    layers = [(~np.isin(numbers, drawn), (GREY, "o"))]
    layers += [(numbers == number, mark) for number, mark in zip(drawn, MARKS, strict=False)]
    size = 6 if len(rows) < 300 else 4
    for members, (colour, marker) in layers:
        x, y = points[rows[members], :2].T
        axes.plot(x, y, marker, color=colour, alpha=0.7, markersize=size, markeredgewidth=0)


def _svg(axes: Axes) -> Markup:
    """The chart as an element that scales with the page, without ids that charts would share."""
    text = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = re.sub(r'(?s)^.*?<svg .*?(viewBox=".*?").*?>', r'<svg role="img" \1>', text.getvalue())
    svg = re.sub(r'<g id=".*?"', "<g", re.sub(r"\s*\n\s*", " ", svg))
    # Two decimals of a point are more than a screen shows, and make the page a fifth smaller.
    return Markup(re.sub(r"<(path|use) .*?>", lambda tag: _SPARE_DIGITS.sub("", tag[0]), svg))
