"""Draw solutions, learning curves and estimates with matplotlib. No window is ever opened."""

import io
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from stowline.core.problem import Problem
from stowline.core.results import Instance, Result

if TYPE_CHECKING:
    from stowline.evaluation.comparison import Trial
    from stowline.evaluation.statistics import Estimate

PANEL_INCHES = 3.2
WIDE_INCHES = 2.4 * PANEL_INCHES
CHART_INCHES = 1.7 * PANEL_INCHES  # A chart of this width can still be read on a phone.
MIN_CURVE_POINTS = 3  # A line between two points says nothing of how learning went.
SOLUTIONS_PER_ROW = 3
TITLE_CHARACTERS = 40
LABEL_CHARACTERS = 24
CURVE_TITLES = {
    "test/reward": "mean reward",
    "test/cost": "mean cost, where solved",
    "test/optimal": "share solved optimally",
    "test/as_good_as_rules": "share as good as every rule",
}


def render(figure: Figure, file_format: str = "png") -> bytes:
    """Return the contents of an image file that shows the figure."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=120)
    return buffer.getvalue()


def solutions(problem: Problem, solved: Sequence[tuple[Instance, Result]]) -> Figure:
    """Return a grid with a panel for each solution."""
    columns = min(SOLUTIONS_PER_ROW, len(solved))
    rows = math.ceil(len(solved) / columns)
    side = 2.2 * PANEL_INCHES if len(solved) == 1 else PANEL_INCHES
    figure = Figure((side * columns, side * rows), layout="constrained")
    for panel, (instance, result) in enumerate(solved, 1):
        axes = figure.add_subplot(rows, columns, panel)
        _draw_solution(axes, problem, (instance, result), result.method)
    return figure


def solution(problem: Problem, solved: tuple[Instance, Result], method: str) -> Figure:
    """Return one method's solution, as a panel that a page sets beside those of other methods."""
    figure = Figure((1.15 * PANEL_INCHES, 1.15 * PANEL_INCHES), layout="constrained")
    _draw_solution(figure.add_subplot(), problem, solved, method)
    return figure


def _draw_solution(
    axes: Any, problem: Problem, solved: tuple[Instance, Result], method: str
) -> None:
    instance, result = solved
    problem.writer.plot(axes, instance, result.solution)
    failure = "not solved" if result.solution is None else "partly solved"
    outcome = failure if result.cost is None else f"{result.cost:,.7g}"
    title = f"{result.instance[:TITLE_CHARACTERS]}\n{method}: {outcome}"
    axes.set_title(title, fontsize="medium", parse_math=False)


def learning_curves(
    runs: Mapping[str, Mapping[str, Sequence[float]]],
    titles: Mapping[str, str] = CURVE_TITLES,
    x_metric: str = "steps",
) -> Figure:
    """Return a panel for each metric that has a title, with a line for each run that logged it.

    Runs with too few points are left out, so the figure may have no axes.
    """
    runs = {
        label: curve
        for label, curve in runs.items()
        if len(curve.get(x_metric, ())) >= MIN_CURVE_POINTS
    }
    metrics = [metric for metric in titles if any(metric in curve for curve in runs.values())]
    width = PANEL_INCHES * 1.15 * max(1, len(metrics))
    figure = Figure((width, PANEL_INCHES), layout="constrained")
    for panel, metric in enumerate(metrics, 1):
        axes = figure.add_subplot(1, len(metrics), panel)
        for label, curve in runs.items():
            if metric in curve:
                axes.plot(curve[x_metric], curve[metric], label=label, linewidth=1.2)
        axes.set(title=titles[metric], xlabel=x_metric)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if len(runs) > 1 and panel == 1:
            axes.legend(fontsize="small")
    return figure


def search_progress(trials: Sequence["Trial"]) -> Figure:
    """Return each search's best cost against time, in per cent above the best that any found."""
    figure = Figure((CHART_INCHES, PANEL_INCHES), layout="constrained")
    axes = figure.add_subplot()
    best_costs = np.min([trial.costs for trial in trials], axis=0)
    for trial in trials:
        times = []
        cost_ratios = []
        for result, best_cost in zip(trial.results, best_costs, strict=True):
            if result and result.trace and 0 < best_cost < np.inf:
                seconds, costs = np.transpose(result.trace)
                times.append(seconds)
                cost_ratios.append(costs / best_cost)
        if times:
            excess = 100 * (np.mean(cost_ratios, axis=0) - 1)
            axes.plot(np.median(times, axis=0), excess, label=trial.name)
    axes.set(xlabel="seconds", ylabel="% above the best found")
    axes.set_yscale("symlog", linthresh=0.1)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="upper right")
    return figure


def bars(estimates: Mapping[str, "Estimate"], label: str) -> Figure:
    """Return a horizontal bar for each estimate, with its interval."""
    figure = Figure((CHART_INCHES, 0.9 + 0.32 * len(estimates)), layout="constrained")
    axes = figure.add_subplot()
    for row, (name, (mean, low, high)) in enumerate(estimates.items()):
        margins = None if low is None or high is None else [[mean - low], [high - mean]]
        colour = "tab:orange" if name == "policy" else "tab:blue"
        axes.barh(row, mean, xerr=margins, color=colour, capsize=3)
    names = [textwrap.fill(name, LABEL_CHARACTERS) for name in estimates]
    axes.set_yticks(range(len(estimates)), names, parse_math=False)
    axes.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", alpha=0.3)
    figure.set_layout_engine("constrained", w_pad=0.15)  # The last tick's label needs the room.
    return figure


def lines(
    points: Sequence[int], series: Mapping[str, Sequence[float]], labels: tuple[str, str]
) -> Figure:
    """Return a line for each series over the same points, with the first in the policy's colour."""
    figure = Figure((1.7 * PANEL_INCHES, 1.1 * PANEL_INCHES), layout="constrained")
    axes = figure.add_subplot()
    axes.set_prop_cycle(color=["tab:orange", "tab:blue"])
    drawn = [axes.plot(points, values, marker="o")[0] for values in series.values()]
    for text in axes.legend(drawn, list(series)).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    return figure


def floor_picture(draw: Callable[[Any], None]) -> Figure:
    """Return a picture whose shape follows that of the part of a floor that is drawn."""
    figure = Figure(layout="constrained")
    axes = figure.add_subplot()
    draw(axes)
    aspect = 1 / axes.get_data_ratio()
    width = PANEL_INCHES * min(3.0, max(1.7, 1.7 * aspect))
    height = width / min(6.0, max(0.7, aspect)) + 0.8
    figure.set_size_inches(width, height)
    return figure


def step_frame(draw: Callable[[Any], None]) -> Figure:
    """Return one step of a solution. It is nearly square, so that a phone can show it too."""
    figure = Figure((1.7 * PANEL_INCHES, 1.7 * PANEL_INCHES))
    draw(figure.add_axes((0.01, 0.11, 0.98, 0.88)))
    return figure


def replay_frame(draw: Callable[[Any], None]) -> Figure:
    """Return one moment of a replay, which `draw` puts on the axes that it is given."""
    figure = Figure((WIDE_INCHES, 1.3 * PANEL_INCHES))
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98))
    draw(axes)
    # The figure takes the shape of the picture, so that a phone shows no empty margins.
    height = min(WIDE_INCHES * axes.get_data_ratio(), 1.6 * PANEL_INCHES)
    figure.set_size_inches(height / axes.get_data_ratio(), height)
    return figure
