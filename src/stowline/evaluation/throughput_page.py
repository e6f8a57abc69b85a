"""The self-contained page of a comparison of throughput: the verdict, pictures and evidence."""

from functools import partial
from typing import Any

from matplotlib.figure import Figure

from stowline.evaluation import figures, report, throughput_report
from stowline.evaluation.text import Table
from stowline.evaluation.throughput import ThroughputComparison, Variation

WIDE_ASPECT = 1.6  # Two pictures of a wider floor stand one below the other.


def html(comparison: ThroughputComparison) -> str:
    """Return the report."""
    calm = comparison.disturbances[0]
    scenes = [_scene(comparison, each) for each in (calm, comparison.disturbances[-1])]
    rows = scenes[0]["rows"]
    aspect = len(rows[0]) / len(rows)
    return report.render_page(
        "throughput.html",
        text=comparison.describe(),
        verdicts=1,
        words=throughput_report,
        comparison=comparison,
        scenes=scenes,
        is_wide=aspect > WIDE_ASPECT,
        waiting=_waiting(comparison),
        directions=_directions(comparison),
        sizes_chart=_sizes_chart(comparison) if comparison.fleet_sizes else None,
        by_run=_runs_table(comparison),
        **report.policy_values(comparison.policy),
    )


def _scene(comparison: ThroughputComparison, variation: Variation) -> dict[str, Any]:
    """Return what the page's script plays. The methods differ only in their actions."""
    animations = [
        comparison.evaluator.animation(variation.instance, result.solution)
        for result in variation.results.values()
    ]
    return animations[0]._asdict() | {"actions": [animation.actions for animation in animations]}


def _waiting(comparison: ThroughputComparison) -> dict[str, Figure]:
    calm = comparison.disturbances[0]

    def draw(solution: Any, axes: Any) -> None:
        comparison.evaluator.draw_waiting(axes, calm.instance, solution)

    return {
        name: figures.floor_picture(partial(draw, result.solution))
        for name, result in calm.results.items()
    }


def _directions(comparison: ThroughputComparison) -> Figure:
    def draw(axes: Any) -> None:
        policy = comparison.planners[0].agent
        instance = comparison.instances[0]
        draw_directions = comparison.evaluator.draw_directions
        draw_directions(axes, comparison.problem, instance, policy, comparison.seed)

    return figures.floor_picture(draw)


def _sizes_chart(comparison: ThroughputComparison) -> Figure:
    sizes = comparison.to_dict()["fleet_sizes"]
    names = sizes[0]["goals_per_step"]
    series = {name: [size["goals_per_step"][name] for size in sizes] for name in names}
    return figures.lines([size["robots"] for size in sizes], series, ("robots", "goals a step"))


def _runs_table(comparison: ThroughputComparison) -> Table:
    rows = [
        [run["instance"], str(run["seed"]), *map("{:.2f}".format, run["goals_per_step"].values())]
        for run in comparison.to_dict()["instances"]
    ]
    return Table(["instance", "seed", *comparison.methods], rows)
