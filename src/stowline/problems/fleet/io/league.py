"""The instance files of the League of Robot Runners 2023: a JSON file, and lists of cells."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stowline.core.errors import InputError
from stowline.io.grids import Line, split_lines

log = logging.getLogger("stowline")

STRATEGY = "roundrobin"
FILE_KEYS = {"map": "mapFile", "starts": "agentFile", "tasks": "taskFile"}  # by their options
_KEYS = (*FILE_KEYS.values(), "teamSize", "numTasksReveal", "taskAssignmentStrategy", "version")
_ONLY_2023 = "only the League's format of 2023 is read, in which a task is one cell"
# A spreadsheet may have quoted a number, or put empty cells after it.
_NUMBER = re.compile(r'"?(-?[0-9]{1,15})"?[\s,;]*')
_ERRANDS = re.compile(r"\d+(\s*,\s*\d+)+,?")
_STARTS_WITH_NUMBER = re.compile(r'(?:\s*#.*\n)*\s*"?\d+"?[ \t,;]*(?:\n|$)')


class Setup(NamedTuple):
    """What the League's JSON file says.

    Attributes:
        files: The files that it names, by the options that can replace them.
        team_size: The number of robots.
    """

    files: dict[str, Path]
    team_size: int


def is_setup(text: str) -> bool:
    """Return whether a text is meant as JSON, which no floor can be mistaken for."""
    return text.lstrip().startswith(("{", "[")) or '"mapFile"' in text


def parse_setup(text: str, path: Path) -> Setup:
    """Return the files and the number of robots in the League's JSON, or refuse its rules."""
    values = _object(text, path)
    _check_rules(values, path)
    if unknown := [key for key in values if key not in _KEYS]:
        log.warning("%s: ignored the keys %s", path, ", ".join(map(repr, unknown)))
    files = {}
    for option, key in FILE_KEYS.items():
        name = values.get(key)
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"{key} must be the name of a file", path)
        files[option] = path.parent / name.replace("\\", "/")
    team_size = values.get("teamSize")
    if not isinstance(team_size, int | float) or team_size < 1 or team_size % 1 != 0:
        raise InputError("teamSize must be a whole number of at least 1", path)
    return Setup(files, int(team_size))


def setup_text(files: dict[str, str], team_size: int) -> str:
    """Return the JSON that names these files, which are given by their options."""
    values = {key: files[option] for option, key in FILE_KEYS.items()}
    rules = {"teamSize": team_size, "numTasksReveal": 1, "taskAssignmentStrategy": STRATEGY}
    return json.dumps(values | rules, indent=4) + "\n"


def is_list(text: str) -> bool:
    """Return whether a text begins with a lone number, apart from comments."""
    return _STARTS_WITH_NUMBER.match(text) is not None


def parse_list(text: str, path: Path) -> list[Line]:
    """Return the cell numbers in a list whose first number says how many follow."""
    lines = [line for line in split_lines(text) if not line.text.startswith("#")]
    count, *entries = (_number(line, path) for line in lines if line.text.strip(",;"))
    if int(count.text) != len(entries):
        cause = f"the first number must count the cells after it, which are {len(entries):,}"
        raise InputError(f"{cause}, but it is {count.text}", path, count.number)
    return entries


def list_text(cells: Sequence[int]) -> str:
    """Return the list of these cells."""
    return "\n".join(map(str, [len(cells), *cells])) + "\n"


def _number(line: Line, path: Path) -> Line:
    if match := _NUMBER.fullmatch(line.text):
        return Line(line.number, match[1])
    if _ERRANDS.fullmatch(line.text):
        raise InputError(f"this line has several numbers, but {_ONLY_2023}", path, line.number)
    raise InputError(f"{line.text[:40]!r} is not the number of a cell", path, line.number)


def _object(text: str, path: Path) -> dict[str, Any]:
    try:
        values = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON: {error.msg}", path, error.lineno) from None
    except (ValueError, RecursionError):
        raise InputError("this JSON has too long a number, or too many levels", path) from None
    if not isinstance(values, dict):
        raise InputError("expected the League's JSON object, with mapFile and other keys", path)
    if "actualPaths" in values:
        raise InputError("this is the result of a run; give the instance's JSON file", path)
    return values


def _check_rules(values: dict[str, Any], path: Path) -> None:
    version = values.get("version", "2023")
    if "2023" not in str(version):
        raise InputError(f"this has the version {version!r}, but {_ONLY_2023}", path)
    strategy = values.get("taskAssignmentStrategy", STRATEGY)
    if strategy != STRATEGY:
        cause = f"taskAssignmentStrategy is {strategy!r}, but only {STRATEGY!r} is supported"
        raise InputError(cause, path)
    revealed = values.get("numTasksReveal", 1)
    if revealed != 1:
        cause = f"numTasksReveal is {revealed!r}, but only 1 is supported"
        raise InputError(f"{cause}, since a robot learns its next goal when it arrives", path)
