"""Run the study: train and test its runs, and then report on all that its folder holds."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.errors import require
from stowline.core.settings import Settings
from stowline.evaluation.text import Table
from stowline.io.files import write_atomic
from stowline.thesis.study import folder, plan
from stowline.thesis.study.findings import Findings, Section, describe_tests
from stowline.thesis.study.folder import REPORT, Outcome
from stowline.thesis.study.running import Api, StudyContext, run_all

HEADER = ("", "Thesis", "Here", "Episodes")
DEFAULT_WORKERS = 4
CURVE_TITLES = {
    "maze": {
        "test/reward": "test reward",
        "test/optimal": "share solved optimally",
        "test/confidence": "probability of the chosen action",
    },
    "tsp": {
        "test/reward": "test reward",
        "test/as_good_as_rules": "share as good as every heuristic",
        "test/better_than_rules": "share better than every heuristic",
    },
}


class Study(Settings, frozen=True):
    """The options of `stowline study`.

    Args:
        scale: "full" has the thesis's lengths and test sets, and "quick" shortens both.
        minutes: This limits each run, in place of the scale's limit.
        sweeps: If true, the runs of the appendices are made too.
        only: If given, just these runs or groups are made. Commas separate their names.
        seed: Every run and every test starts from this seed.
        workers: This many runs are made at once. By default it is the cores, up to four.
    """

    scale: Literal["quick", "full"] = "quick"
    minutes: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    sweeps: bool = False
    only: str | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None


def run_study(study: Study, out: Path, api: Api) -> dict[str, Table]:
    """Make or finish the runs in `out`, write the report, and return its tables by title."""
    require("all", "torch", "tensorboard", "filelock", "tomli_w", "matplotlib", "jinja2", "ortools")
    runs = _runs_of(study)
    scale = plan.SCALES[study.scale]
    if study.minutes:
        scale = scale._replace(minutes=study.minutes)
    workers = study.workers or min(DEFAULT_WORKERS, os.cpu_count() or 1)
    context = StudyContext(out, scale, study.seed, api)
    with folder.claim(out, runs):
        run_all(runs, context, workers)

    with folder.locked_outcomes(out) as outcomes:
        sections = Findings(outcomes, scale, study.seed).sections()
        write_atomic(out / REPORT, _html(sections, outcomes))
    return {section.title: Table(HEADER, section.rows) for section in sections}


def _runs_of(study: Study) -> list[plan.Run]:
    if study.only is None:
        return plan.list_runs(study.sweeps)
    names = [name.strip() for name in study.only.split(",")]
    if study.sweeps:
        names.append("sweeps")
    return plan.select_runs(names)


def _html(sections: Sequence[Section], outcomes: Mapping[str, Outcome]) -> str:
    from stowline.evaluation import figures, report

    pictures = {}
    for section in sections:
        if section.runs:
            curves = {run.name: outcomes[run.name]["curve"] for run in section.runs}
            titles = CURVE_TITLES[section.runs[0].problem]
            pictures[section.title] = figures.learning_curves(curves, titles, x_metric="episodes")
    return report.render_page(
        "study.html",
        title="Verbakel (2024), rerun",
        tests=describe_tests(outcomes),
        header=HEADER,
        sections=sections,
        pictures=pictures,
    )
