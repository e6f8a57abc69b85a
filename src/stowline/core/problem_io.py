"""The parts of a problem that read its input and write its output."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Generic

import numpy as np

from stowline.core.results import InstanceT, Result, Solution
from stowline.core.settings import Settings


def holds_several_sources(source: list | tuple) -> bool:
    """Return whether a list holds several sources. A list of rows of numbers is one array."""
    if not source or not isinstance(source[0], list | tuple | np.ndarray):
        return True
    return any(isinstance(cell, list | tuple | np.ndarray) for cell in source[0])


@dataclass(frozen=True)
class Reader(Generic[InstanceT]):
    """Turns a user's files and data into instances, or raises `InputError`.

    Args:
        options_type: Says how to read an input. Each field becomes a command-line option.
        read_all: Returns the instances in a list of paths and data, given the options.
        is_collection: Returns whether a list holds several sources, or is itself one.
        max_request_size: The service refuses instances whose sizes add up to more than this.
        for_policy: Given the options and a policy's settings, returns the options with whatever
            else that policy needs to have read.
        unused: Given an instance and a policy's settings, returns a clause about what was read but
            plays no part with that policy, or an empty text.
    """

    options_type: type[Settings]
    read_all: Callable[[Sequence[Any], Any], list[InstanceT]]
    is_collection: Callable[[Any], bool] = holds_several_sources
    max_request_size: int = 100_000
    for_policy: Callable[[Any, Any], Any] = lambda options, settings: options
    unused: Callable[[InstanceT, Any], str] = lambda instance, settings: ""


def one_by_one(
    read: Callable[[Path, Any], list[InstanceT]],
    convert: Callable[[Any, Any], InstanceT | list[InstanceT]],
) -> Callable[[Sequence[Any], Any], list[InstanceT]]:
    """Return a `Reader.read_all` that gives each path to `read`, and other data to `convert`."""

    def read_all(sources: Sequence[Any], options: Any) -> list[InstanceT]:
        instances: list[InstanceT] = []
        for source in sources:
            if isinstance(source, str | PathLike):
                instances += read(Path(source), options)
            else:
                converted = convert(source, options)
                instances += converted if isinstance(converted, list) else [converted]
        return instances

    return read_all


@dataclass(frozen=True)
class Writer(Generic[InstanceT]):
    """Turns instances and results into files and pictures.

    Args:
        export: Returns the text of an output file, given its suffix and the solved instances.
        texts: Returns a generated instance as the files that the reader takes, by file name.
        plot: Draws an instance, and its solution if there is one, on matplotlib axes.
        formats: These are the suffixes that `export` writes.
        joint_formats: These are the ones among them that can hold several solutions.
        check_export: Refuses a suffix that an instance cannot be written in, before any work.
        total: Returns a sentence about several results together, or None.
        outline: Returns lines that show a solution on the terminal. Without any, it shows as JSON.
    """

    export: Callable[[str, Sequence[tuple[InstanceT, Result]]], str]
    texts: Callable[[InstanceT], Mapping[str, str]]
    plot: Callable[[Any, InstanceT, Solution | None], None]
    formats: tuple[str, ...] = (".csv",)
    joint_formats: tuple[str, ...] = (".csv",)
    check_export: Callable[[str, InstanceT], None] = lambda suffix, instance: None
    total: Callable[[Sequence[Result]], str | None] = lambda results: None
    outline: Callable[[Result], Sequence[str]] = lambda result: ()

    def suffix_of(self, path: Path) -> str:
        """Return the suffix that says a file's format. One of `formats` may have two parts."""
        matches = [suffix for suffix in self.formats if path.name.lower().endswith(suffix)]
        return max(matches, key=len, default=path.suffix.lower())
