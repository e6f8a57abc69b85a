"""The text formats of the two standard benchmarks.

A bay of Caserta and others (2011) begins with its numbers of stacks and containers. Each further
line is a stack: its height, and then its labels from the ground up.

A yard of Lee and Lee (2010) begins with its name and its numbers of bays, rows, tiers, containers
and labels. Each further line is a stack: its bay, row and height, and then an identifier and a
label for each container.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.tables import to_number
from stowline.problems.relocation.instance import Bay, check_size
from stowline.problems.relocation.io.options import RelocationOptions


class Line(NamedTuple):
    """The words on one line of a file."""

    number: int
    words: list[str]


def split_lines(text: str) -> list[Line]:
    """Return the lines that are neither blank nor comments."""
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        words = re.split(r"[\s,;]+", line.strip(" \t,;\x1a"))  # DOS ends a file with \x1a.
        if words[0] and not words[0].startswith("#"):
            lines.append(Line(number, words))
    return lines


def is_caserta(lines: list[Line]) -> bool:
    """Return whether the first line is two numbers."""
    return bool(lines) and _are_numbers(lines[0].words, count=2)


def is_lee(lines: list[Line]) -> bool:
    """Return whether the first line is a name and five numbers."""
    return bool(lines) and _are_numbers(lines[0].words[1:], count=5)


def read_caserta(lines: list[Line], options: RelocationOptions, path: Path) -> Bay:
    """Return the bay in the lines of a Caserta file."""
    header, *body = lines
    num_stacks, num_containers = _numbers(header, path)
    body_values = [_numbers(line, path) for line in body]
    check_size(num_stacks, num_stacks, 0)
    if len(body) != num_stacks:
        cause = f"this promises {num_stacks:g} stacks, but there are {len(body)}"
        raise InputError(cause, path, header.number)
    stacks = [
        _labels(values, 1, path, line) for line, values in zip(body, body_values, strict=True)
    ]
    _check_count(stacks, num_containers, path, header)
    return Bay(options.with_empty_stacks(stacks), options.max_tiers, name=stem(path))


def read_lee(lines: list[Line], options: RelocationOptions, path: Path) -> Bay:
    """Return the yard in the lines of a Lee file. Stacks that it omits are empty, and come last."""
    header, *body = lines
    bays, rows, tiers, num_containers, _ = _numbers(Line(header.number, header.words[1:]), path)
    body_values = [_numbers(line, path) for line in body]
    if not all(count >= 1 and count.is_integer() for count in (bays, rows, tiers)):
        raise InputError("bays, rows and tiers are whole numbers from 1", path, header.number)
    check_size(bays * rows, rows, tiers)
    places = [(bay + 1, row + 1) for bay in range(int(bays)) for row in range(int(rows))]
    unlisted = set(places)
    stacks = {}
    for line, values in zip(body, body_values, strict=True):
        labels = _labels(values[2:], 2, path, line)
        bay, row, *_ = values
        if (bay, row) not in unlisted:
            cause = f"bay {bay:g}, row {row:g} is outside the yard, or listed twice"
            raise InputError(cause, path, line.number)
        place = (int(bay), int(row))
        unlisted.remove(place)
        stacks[place] = labels
    _check_count(stacks.values(), num_containers, path, header)
    stacks.update((place, []) for place in sorted(unlisted))
    return Bay(list(stacks.values()), options.max_tiers or int(tiers), list(stacks), stem(path))


def texts(bay: Bay) -> dict[str, str]:
    """Return a file's name and text: in Lee's format for a yard, or else in Caserta's."""
    count = sum(map(len, bay.stacks))
    if bay.places:
        num_bays = len(bay.stacks) // bay.rows
        lines = [f"{bay.name} {_join([num_bays, bay.rows, bay.limit, count, count])}"]
        for place, stack in zip(bay.places, bay.stacks, strict=True):
            # A container's label serves as its identifier too.
            containers = [value for label in stack for value in (label, label)]
            lines.append(_join([*place, len(stack), *containers]))
    else:
        lines = [_join([len(bay.stacks), count])]
        lines += [_join([len(stack), *stack]) for stack in bay.stacks]
    return {f"{bay.name}.dat": "\n".join(lines) + "\n"}


def _join(values: Iterable[float]) -> str:
    return " ".join(f"{value:.0f}" for value in values)


def _are_numbers(words: list[str], count: int) -> bool:
    return len(words) == count and not any(math.isnan(to_number(word)) for word in words)


def _numbers(line: Line, path: Path) -> list[float]:
    values = []
    for word in line.words:
        value = to_number(word)
        if not math.isfinite(value):
            raise InputError(f"{word[:40]!r} is not a number", path, line.number)
        values.append(value)
    return values


def _labels(values: list[float], per_container: int, path: Path, line: Line) -> list[float]:
    """Return a stack's labels, given its height and then `per_container` numbers for each."""
    if values:
        height, *containers = values
        if len(containers) == per_container * height:
            return containers[per_container - 1 :: per_container]
    raise InputError("the stack's height does not match the labels after it", path, line.number)


def _check_count(stacks: Iterable[list[float]], promised: float, path: Path, header: Line) -> None:
    found = sum(map(len, stacks))
    if found != promised:
        cause = f"this promises {promised:g} containers, but there are {found}"
        raise InputError(cause, path, header.number)
