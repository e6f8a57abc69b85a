"""Run the whole study: train and test every run, and then write the report."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.errors import InputError, require
from stowline.core.settings import Settings
from stowline.evaluation.text import Table
from stowline.io.files import check_writable, write_atomic
from stowline.thesis.study import plan
from stowline.thesis.study.findings import Findings, Section
from stowline.thesis.study.running import Api, Outcome, StudyContext, run_all

REPORT = "report.html"
RESULTS = "results.json"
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
        seed: Every run and every test starts from this seed.
        workers: This many runs are made at once. By default it is the cores, up to four.
    """

    scale: Literal["quick", "full"] = "quick"
    minutes: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    sweeps: bool = False
    seed: Annotated[int, Meta(ge=0)] = 0
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None


def run_study(study: Study, out: Path, api: Api) -> dict[str, Table]:
    """Make or finish every run in `out`, write the report, and return its tables by title."""
    require("all", "torch", "tensorboard", "filelock", "tomli_w", "matplotlib", "jinja2", "ortools")
    check_writable(out / REPORT)
    is_in_use = out.is_dir() and any(out.iterdir())
    if is_in_use and not (out / plan.FIRST_MODEL.name).is_dir():
        raise InputError("holds something other than a study; choose another --out", out)

    scale = plan.SCALES[study.scale]
    if study.minutes:
        scale = scale._replace(minutes=study.minutes)
    workers = study.workers or min(DEFAULT_WORKERS, os.cpu_count() or 1)
    context = StudyContext(out, scale, study.seed, api)
    outcomes = run_all(plan.list_runs(study.sweeps), context, workers)

    sections = Findings(outcomes, scale, study.seed).sections()
    write_atomic(out / REPORT, _html(study, scale, sections, outcomes))
    write_atomic(out / RESULTS, json.dumps(outcomes))
    return {section.title: Table(HEADER, section.rows) for section in sections}


def _html(
    study: Study, scale: plan.Scale, sections: Sequence[Section], outcomes: Mapping[str, Outcome]
) -> str:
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
        study=study,
        scale=scale,
        header=HEADER,
        sections=sections,
        pictures=pictures,
    )
