"""The words in the cells of stops and vehicles: lists, yes and no, and misspelt names."""

import difflib
import re
from collections.abc import Collection, Iterable
from itertools import islice

from stowline.core.errors import InputError
from stowline.io.cells import without_decimal

YES = frozenset("yes y true 1 x ja oui si sí wahr".split())
NO = frozenset("no n false 0 nein nee non falsch".split())
PICKUPS = frozenset("pickup pu p collect collection backhaul return".split())
DELIVERIES = frozenset("delivery deliver del d drop dropoff linehaul".split())
_MOST_LISTED = 10
_MOST_COMPARED = 500


def key(text: str) -> str:
    """Return a name without its case, spacing and punctuation."""
    return re.sub(r"[\s_-]", "", without_decimal(text).casefold())


def items(text: str) -> list[str]:
    """Return the items of a list in a cell, such as `cold; tail lift` or `['a', 'b']`."""
    parts = (part.strip(" '\"") for part in re.split(r"[;,|+\n]", text.strip("[]{}")))
    return list(filter(None, parts))


def is_yes_or_no(text: str) -> bool:
    """Return whether a cell says yes or no."""
    return text.casefold() in YES | NO


def yes_or_no(text: str) -> bool | None:
    """Return whether a cell says yes, or None if it is blank."""
    if text and not is_yes_or_no(text):
        raise InputError(f"{text!r} is neither yes nor no")
    return text.casefold() in YES if text else None


def are_job_types(texts: Iterable[str]) -> bool:
    """Return whether a column's cells tell pickups from deliveries."""
    keys = set(map(key, set(texts))) - {"depot"}
    has_pickups = not keys.isdisjoint(("pickup", "collection", "backhaul"))
    has_deliveries = not keys.isdisjoint(DELIVERIES)
    return (has_pickups and has_deliveries) or keys in ({"p", "d"}, {"pickup"})


def nearest(text: str, names: Iterable[str], cutoff: float = 0.75) -> str | None:
    """Return the name that a text could be a misspelling of."""
    by_key = {key(name): name for name in names}
    close = difflib.get_close_matches(key(text), by_key, 1, cutoff)
    return by_key[close[0]] if close else None


def unknown(what: str, text: str, names: Collection[object]) -> InputError:
    """Return the error for a name that is not among the known ones."""
    known = list(map(str, islice(names, _MOST_COMPARED)))
    advice = f"; choose from {', '.join(known[:_MOST_LISTED])}" if known else ""
    if close := nearest(text, known):
        advice = f"; did you mean {close}?"
    return InputError(f"there is no {what} {text!r}{advice}")
