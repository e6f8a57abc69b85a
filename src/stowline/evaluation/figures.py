"""Pictures: solutions, learning curves and paired differences. No window is ever opened."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.evaluation.comparison import Summary, Trial
from stowline.evaluation.statistics import Estimate

PANEL = 3.2  # inches
CURVES = {
    "test/reward": "mean reward",
    "test/cost": "mean cost, where solved",
    "test/optimal": "share solved optimally",
    "test/as_good_as_rules": "share as good as every rule",
}


def render(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=120)
    return buffer.getvalue()


def solutions(
    problem: Problem, solved: Sequence[tuple[Instance, Result]], columns: int = 3
) -> Figure:
    columns = min(columns, len(solved))
    rows, side = math.ceil(len(solved) / columns), PANEL * (2.2 if len(solved) == 1 else 1)
    figure = Figure((side * columns, side * rows), layout="constrained")
    for at, (instance, result) in enumerate(solved, 1):
        axes = figure.add_subplot(rows, columns, at)
        problem.writer.plot(axes, instance, result.solution)
        outcome = "not solved" if result.cost is None else f"{result.cost:,.7g}"
        title = f"{result.instance[:40]}\n{result.method}: {outcome}"
        axes.set_title(title, fontsize="medium", parse_math=False)
    return figure


def curves(
    runs: Mapping[str, Mapping[str, Sequence[float]]],
    metrics: Mapping[str, str] = CURVES,
    against: str = "steps",
) -> Figure:
    """A panel for each metric, with a line for each run that has it."""
    shown = [name for name in metrics if any(name in curve for curve in runs.values())]
    figure = Figure((PANEL * 1.15 * max(2, len(shown)), PANEL), layout="constrained")
    for at, name in enumerate(shown, 1):
        axes = figure.add_subplot(1, len(shown), at)
        for label, curve in runs.items():
            if name in curve:
                axes.plot(curve[against], curve[name], label=label, linewidth=1.2)
        axes.set(title=metrics[name], xlabel=against)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if len(runs) > 1 and at == 1:
            axes.legend(fontsize="small")
    return figure


def progress(trials: Sequence[Trial]) -> Figure:
    """Each search's best cost against time, above the best that any found, over the instances."""
    figure = Figure((2.4 * PANEL, PANEL), layout="constrained")
    axes, best = figure.add_subplot(), np.min([it.costs for it in trials], axis=0)
    for trial in trials:
        pairs = zip(trial.results, best, strict=True)
        traces = [
            np.array(it.trace) / (1, cost)
            for it, cost in pairs
            if it and it.trace and 0 < cost < np.inf
        ]
        if traces:
            seconds, shares = np.median(traces, axis=0)[:, 0], np.mean(traces, axis=0)[:, 1]
            axes.plot(seconds, 100 * (shares - 1), label=trial.name)
    axes.set(xlabel="seconds", ylabel="% above the best found")
    axes.set_yscale("symlog", linthresh=0.1)
    axes.grid(alpha=0.3)
    figure.legend(fontsize="small", loc="outside right upper")
    return figure


def differences(methods: Sequence[Summary]) -> Figure:
    margins = {it.name: it.versus_policy for it in methods if it.versus_policy}
    return bars(margins, "cost above the policy's single pass (%)")


def bars(estimates: Mapping[str, Estimate], label: str) -> Figure:
    """A bar for each estimate, with its interval."""
    figure = Figure((2.4 * PANEL, 0.9 + 0.32 * len(estimates)), layout="constrained")
    axes = figure.add_subplot()
    for at, (name, (mean, low, high)) in enumerate(estimates.items()):
        spread = None if low is None or high is None else [[mean - low], [high - mean]]
        axes.barh(
            at, mean, xerr=spread, color="tab:orange" if name == "policy" else "tab:blue", capsize=3
        )
    axes.set_yticks(range(len(estimates)), list(estimates))
    axes.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", alpha=0.3)
    return figure


def picture(draw: Callable[[Any], None]) -> Figure:
    figure = Figure((2.4 * PANEL, 1.3 * PANEL))
    draw(figure.add_axes((0.01, 0.1, 0.98, 0.88)))
    return figure
