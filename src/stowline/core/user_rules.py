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
    """A function that a user has marked as a rule for one problem."""

    problem: str
    name: str
    function: Callable[[Any], Any]

    def __call__(self, moves: Any) -> Any:
        return self.function(moves)

    def failure(self, error: Exception) -> InputError:
        """Return the error that reports an exception in this rule, with its file and line."""
        file = getattr(getattr(self.function, "__code__", None), "co_filename", "")
        cause = f"the rule {self.name!r} raised {type(error).__name__}: {error}"
        return InputError(cause, *place_of(error, file))


def rule(problem: str, name: str | None = None) -> Callable[[Callable[[Any], Any]], UserRule]:
    """Mark a function as a rule for a problem.

    The function gets the legal moves. It returns a score for each, or the index of one. Where
    the decision is a price for each candidate, it returns those prices, or booleans.
    """

    def register(function: Callable[[Any], Any]) -> UserRule:
        user_rule = UserRule(problem, name or function.__name__, function)
        _known[problem, user_rule.name] = user_rule
        return user_rule

    return register


def find(problem: str, name: str) -> UserRule:
    """Return the rule of this name that has been marked for a problem."""
    if (problem, name) not in _known:
        raise InputError(f"this needs your {problem} rule {name!r}; load its file with --rules")
    return _known[problem, name]


def load(path: Path) -> list[UserRule]:
    """Run a Python file, and return the rules that it defines."""
    if not path.is_file():
        raise InputError("there is no such file of rules", path)
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)  # The file may import the modules beside it.
    try:
        names = runpy.run_path(str(path.absolute()))
    except Exception as error:
        line = getattr(error, "lineno", None) or place_of(error, str(path.absolute()))[1]
        raise InputError(f"{type(error).__name__}: {error}", path, line) from error
    return [*dict.fromkeys(value for value in names.values() if isinstance(value, UserRule))]


def place_of(error: BaseException, file: str) -> tuple[str | None, int | None]:
    """Return the file and the last of its lines that the error passed through, if it did."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    return (file, lines[-1]) if lines else (None, None)
