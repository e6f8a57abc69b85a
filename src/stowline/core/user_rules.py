"""A user's own rules: marking, finding and loading them."""

import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError

_known: dict[tuple[str, str], "UserRule"] = {}


@dataclass(frozen=True)
class UserRule:
    problem: str
    name: str
    function: Callable[[Any], Any]

    def __call__(self, moves: Any) -> Any:
        return self.function(moves)


def rule(problem: str, name: str | None = None) -> Callable[[Callable[[Any], Any]], UserRule]:
    """Make a function a rule: from the legal moves to a score for each, or the place of one."""

    def register(function: Callable[[Any], Any]) -> UserRule:
        made = UserRule(problem, name or function.__name__, function)
        _known[problem, made.name] = made
        return made

    return register


def find(problem: str, name: str) -> UserRule:
    if (problem, name) not in _known:
        raise InputError(f"this needs your {problem} rule {name!r}; load its file with --rules")
    return _known[problem, name]


def load(path: Path) -> list[UserRule]:
    """Run a Python file, and return the rules that it defines."""
    if not path.is_file():
        raise InputError("there is no such file of rules", path)
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    try:
        names = runpy.run_path(str(path.absolute()))
    except Exception as error:
        line = getattr(error, "lineno", None) or place_of(error, str(path.absolute()))[1]
        raise InputError(f"{type(error).__name__}: {error}", path, line) from error
    return [*dict.fromkeys(it for it in names.values() if isinstance(it, UserRule))]


def place_of(error: BaseException, file: str) -> tuple[str | None, int | None]:
    """The last line of that file that the error passed through."""
    lines = [it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == file]
    return (file, lines[-1]) if lines else (None, None)
