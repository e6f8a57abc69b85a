"""Errors that a user can act on. The command line prints them without a traceback."""

import importlib.util
from os import PathLike


class StowlineError(Exception):
    """The base of every error that Stowline raises on purpose."""


class InputError(StowlineError, ValueError):
    """A file, an option or an array is wrong. The message names any known file and line."""

    def __init__(self, cause: str, source: str | PathLike | None = None, line: int | None = None):
        place = f"{source}, line {line}" if source and line else source
        super().__init__(f"{place}: {cause}" if place else cause)
        self.source = source

    def within(self, source: str | PathLike | None, line: int | None = None) -> "InputError":
        """Return the same error, placed in a file unless it already names one."""
        return self if self.source else InputError(str(self), source, line)


class Infeasible(StowlineError):
    """A checker rejected a solution. The message gives the reason."""


class Conflict(StowlineError):
    """An event cannot have happened in the state that is known. Its batch was not applied."""

    def __init__(self, event_id: str, cause: str):
        super().__init__(event_id, cause)
        self.event_id = event_id
        self.cause = cause

    def __str__(self) -> str:
        return f"event {self.event_id}: {self.cause}"


class StorageError(StowlineError):
    """Stored state could not be read or written. The call changed nothing, and may be repeated."""


class TrainingError(StowlineError):
    """Training cannot go on. The last checkpoint is intact."""


class MissingExtra(StowlineError, ImportError):
    """A feature needs an optional dependency."""


def require(extra: str, *modules: str) -> None:
    """Raise `MissingExtra`, with the command that installs `extra`, if a module is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(
                f'this needs {module}; in your clone of Stowline, run: pip install ".[{extra}]"'
            )
