"""The charts that show a data set: response curves, radar plots and the odour map."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from enose_trainer.report.drawing import GREY, INK, MARKS, RULE, Chart, new_axes, scatter
from enose_trainer.report.responses import Curves, Profiles
from enose_trainer.report.sorting import Sorting
from enose_trainer.report.survey import Survey

MOST_BANDS = 5
LONGEST_SPOKE = 10


def curve_charts(curves: Curves, classes: Sorting) -> list[Chart]:
    """One chart for each panel, with each class's median, and its quartiles if classes are few."""
    charts = []
    for name, panel in zip(curves.names, curves.quartiles, strict=True):
        axes, legend = new_axes(3.2, 2.1, curves.x_label, curves.y_label), []
        for number, (low, median, high), mark in zip(classes.drawn, panel, MARKS, strict=False):
            colour, marker = mark
            if len(panel) <= MOST_BANDS:
                axes.fill_between(curves.x, low, high, color=colour, alpha=0.13, linewidth=0)
            [line] = axes.plot(curves.x, median, "-" if marker == "o" else "--", c=colour, lw=1.4)
            legend.append((line, classes.names[number]))
        axes.margins(x=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        charts.append(Chart(axes, name, legend))
    return charts


def radar_charts(profiles: Profiles, classes: Sorting) -> list[Chart]:
    """One radar plot for each class. They all have the same scale."""
    spokes = len(profiles.names)
    ring = np.arange(spokes + 1) % spokes
    across, up = np.sin(2 * np.pi * ring / spokes), np.cos(2 * np.pi * ring / spokes)
    names = [n if len(n) <= LONGEST_SPOKE else f"{n[:4]}…{n[-5:]}" for n in profiles.names]
    side = 1.2 + 0.1 * max(3, *map(len, names))  # Room for the names beside a circle of radius 1.
    reach = 1.25 * max(float(np.abs(profiles.quartiles).max()), 0.5)
    charts = []
    for number, quartiles, mark in zip(classes.drawn, profiles.quartiles, MARKS, strict=False):
        colour = mark[0]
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
        charts.append(Chart(axes, classes.names[number]))
    return charts


def map_chart(survey: Survey, sorting: Sorting) -> Chart:
    """The first two principal components, coloured by `sorting`."""
    x_label, y_label = (f"PC{k + 1} ({survey.variance[k]:.0%} of the variance)" for k in (0, 1))
    axes = new_axes(5, 3.8, x_label, y_label)
    return Chart(axes, f"Odour map, by {sorting.title}", scatter(axes, survey.points, sorting))
