"""Fill in the templates of the HTML reports. A page embeds its figures, so it stands alone."""

import base64
import json
from typing import Any

import jinja2
from matplotlib.figure import Figure

from stowline.evaluation import figures
from stowline.policy.file import Policy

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
        "parts": {name: (record, json.dumps(record.config)) for name, record in records.items()},
    }


def _data_url(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.render(figure)).decode()
