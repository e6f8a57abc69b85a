"""The whole study: its runs, then its report."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.errors import InputError, require
from stowline.core.settings import Settings
from stowline.evaluation.text import Table
from stowline.io.files import check_writable, write_atomic
from stowline.thesis.study import plan
from stowline.thesis.study.running import Api

REPORT, RESULTS = "report.html", "results.json"
HEADER = ("", "Thesis", "Here", "Episodes")


class Study(Settings, frozen=True):
    scale: Literal["quick", "full"] = "quick"
    minutes: Annotated[float, Meta(gt=0, le=1e9)] | None = None  # for each run
    sweeps: bool = False
    seed: Annotated[int, Meta(ge=0)] = 0
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None


def run_study(study: Study, out: Path, api: Api) -> dict[str, Table]:
    """Make or finish every run, write the report, and return each section's title and rows."""
    require("all", "torch", "tensorboard", "filelock", "tomli_w", "matplotlib", "jinja2", "ortools")
    from stowline.evaluation import figures, report
    from stowline.thesis.study import findings, running

    check_writable(out / REPORT)
    if out.is_dir() and any(out.iterdir()) and not (out / plan.FIRST).is_dir():
        raise InputError("holds something other than a study; choose another --out", out)
    scale = plan.SCALES[study.scale]
    scale = scale._replace(minutes=study.minutes or scale.minutes)
    runs = [*plan.RUNS, *(run for sweep in plan.SWEEPS.values() for run in sweep if study.sweeps)]
    outcomes = running.run_all(
        runs, out, scale, study.seed, api, study.workers or min(4, os.cpu_count() or 1)
    )

    sections = list(findings.Findings(outcomes, scale, study.seed).sections())
    pictures = {
        section.title: figures.learning_curves(
            {run.name: outcomes[run.name]["curve"] for run in section.runs},
            findings.MAZE_CURVES if section.runs[0].problem == "maze" else findings.TSP_CURVES,
            x_metric="episodes",
        )
        for section in sections
        if section.runs
    }
    values = {
        "sections": sections,
        "pictures": pictures,
        "header": HEADER,
        "study": study,
        "scale": scale,
    }
    write_atomic(
        out / REPORT, report.render_page("study.html", title="Verbakel (2024), rerun", **values)
    )
    write_atomic(out / RESULTS, json.dumps(outcomes))
    return {section.title: Table(HEADER, section.rows) for section in sections}
