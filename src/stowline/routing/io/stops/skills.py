"""The skills that jobs need and vehicles have."""

import logging
import re

from stowline.core.errors import InputError
from stowline.io.tables import Table
from stowline.routing.io.stops import words

log = logging.getLogger("stowline")

# Skills that differ only in these, such as `zone 1` and `zone 2`, are no misspellings.
_GRADE = re.compile(r"\d+|(?<![^\W_])\w(?![^\W_])")


def of_fleet(fleet: Table | None) -> dict[str, str]:
    """Return the first spelling of each skill in the fleet, by its key."""
    texts = [] if fleet is None else fleet.whole().texts("vehicle_skills")
    return {words.key(item): item for text in reversed(texts) for item in words.items(text)}


def read(table: Table, role: str, known: dict[str, str]) -> list[frozenset[str]]:
    """Return each row's skills, as the fleet spells them. A near miss makes a bad row."""
    lacking = set()

    def skill(item: str) -> str:
        if words.key(item) in known:
            return known[words.key(item)]
        close = words.nearest(item, known.values())
        if close and _stem(close) != _stem(item):
            raise InputError(f"no vehicle has the skill {item!r}; did you mean {close}?")
        parts = [words.key(part) for part in re.split(r"[\s/]+", item)]
        if len(parts) > 1 and all(part in known for part in parts):
            raise InputError(f"no vehicle has the skill {item!r}; put a semicolon between skills")
        lacking.add(item)
        return item

    found = table.parse(role, lambda text: frozenset(map(skill, words.items(text))))
    if lacking and not known:
        cause = f"{table.heading(role)!r} needs a --fleet with a column of skills"
        raise table.error(f"{cause}; if it plays no part, drop it with --ignore")
    if lacking:
        log.warning("%s: no vehicle has the skills %s", table.source, ", ".join(sorted(lacking)))
    return found


def _stem(skill: str) -> str:
    return words.key(_GRADE.sub("", skill))
