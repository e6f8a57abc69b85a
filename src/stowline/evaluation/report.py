"""One self-contained HTML page about a comparison."""

import base64
import json
from typing import Any

import jinja2
from matplotlib.figure import Figure

from stowline.evaluation import figures, wording
from stowline.evaluation.comparison import Comparison
from stowline.policy.file import Policy

PICTURED = 3  # instances

_pages = jinja2.Environment(
    loader=jinja2.PackageLoader("stowline.evaluation"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def page(template: str, **values: Any) -> str:
    return _pages.get_template(template).render(embed=_embed, **values)


def html(comparison: Comparison) -> str:
    best = comparison.best_rule
    shown = [
        trial
        for trial in comparison.trials
        if trial.role in ("policy", "reference") or (best and trial.name == best.name)
    ]
    solutions = [
        figures.solutions(
            comparison.problem,
            [(instance, result) for trial in shown if (result := trial.results[at])],
        )
        for at, instance in enumerate(comparison.instances[:PICTURED])
    ]
    compared = [method for method in comparison.methods.values() if method.versus_policy]
    traced = [it for it in comparison.trials if any(each and each.trace for each in it.results)]
    return page(
        "comparison.html",
        **wording.describe(comparison)._asdict(),
        differences=figures.differences(compared) if compared else None,
        progress=figures.progress(traced) if traced else None,
        solutions=solutions,
        **about(comparison.policy),
    )


def about(policy: Policy) -> dict[str, Any]:
    """The values of `policy.html`."""
    records = {name: part.record for name, part in policy.parts.items()}
    return {
        "curves": figures.curves({name: it.curve for name, it in records.items() if it.curve}),
        "parts": {name: (it, json.dumps(it.config)) for name, it in records.items()},
    }


def _embed(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.render(figure)).decode()
