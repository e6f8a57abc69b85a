"""Fill in the templates of the HTML reports. A page embeds its figures, so it stands alone."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import jinja2
from matplotlib.figure import Figure

from stowline.evaluation import figures
from stowline.policy.file import Policy

LEFT_OUT = "left out of this report"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("stowline.evaluation"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render_page(template: str, **values: Any) -> str:
    """Return the page that the named template makes of the values."""
    return _templates.get_template(template).render(embed=_data_url, **values)


def policy_values(policy: Policy) -> dict[str, Any]:
    """Return the values for `policy.html`, which shows how a policy was trained."""
    records = {name: part.record for name, part in policy.parts.items()}
    panels = [
        figures.learning_curves({name: record.curve}, {metric: f"{name}\n{title}"})
        for name, record in records.items()
        for metric, title in figures.CURVE_TITLES.items()
    ]
    return {
        "curves": [panel for panel in panels if panel.axes],
        "parts": {name: (record, _settings(record.config)) for name, record in records.items()},
    }


def _settings(config: Mapping[str, Any]) -> str:
    """Return a run's settings as JSON, without the tables that it drew from a user's data.

    A report is sent on to others, and such a table may hold the places and times of real orders.
    """
    problem = {
        name: LEFT_OUT if _is_nested(value) else value
        for name, value in config.get("problem", {}).items()
    }
    return json.dumps({**config, "problem": problem})


def _is_nested(value: Any) -> bool:
    """Return whether a value is a list or a dict that holds further lists or dicts."""
    items = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(items, list | tuple):
        return False
    return any(isinstance(item, dict | list | tuple) for item in items)


def _data_url(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.render(figure)).decode()
