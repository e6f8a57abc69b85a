"""Matrices in JSON: a list of rows, or the answer of OSRM's or openrouteservice's table service."""

import json
import re
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError


def is_json(text: str) -> bool:
    """Return whether a text begins like a list of rows, or like an object."""
    return bool(re.match(r'\s*(\[\s*\[|\{\s*["}])', text))


def parse(text: str, path: Path) -> Any:
    """Return the content of a JSON file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(error.msg, path, error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError("expected a list of rows", path) from None


def table_rows(answer: dict[str, Any], *keys: str) -> Any:
    """Return the rows under the first of `keys` that a routing service's answer has."""
    if answer.get("code", "Ok") != "Ok" or "error" in answer:
        message = answer.get("message") or answer.get("error") or answer["code"]
        raise InputError(f"the routing service answered with an error: {message}")
    sources = _locations(answer.get("sources"))
    destinations = _locations(answer.get("destinations"))
    if sources and destinations and sources != destinations:
        raise InputError("the sources and the destinations must be the same places, in one order")
    for key in keys:
        if answer.get(key) is not None:
            return answer[key]
    raise InputError(f"expected {' or '.join(map(repr, keys))}, with a row for each place")


def distance_unit(content: Any) -> str | None:
    """Return the unit of an answer's distances: metres, unless openrouteservice names another."""
    match content:
        case {"distances": list(), "metadata": {"query": {"units": "km" | "mi" as unit}}}:
            return str(unit)
        case {"distances": list()}:
            return "m"
    return None


def _locations(waypoints: Any) -> list[Any]:
    if not isinstance(waypoints, list):
        return []
    return [point.get("location") if isinstance(point, dict) else point for point in waypoints]
