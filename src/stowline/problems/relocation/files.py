"""Caserta bays, Lee yards and tables; plans as CSV and as text drawings."""

import dataclasses
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text, stem
from stowline.io.tables import Document, TableOptions, to_number
from stowline.problems.relocation import check, sheets
from stowline.problems.relocation.instance import MAX_ROWS, MAX_TIERS, Bay, check_size

Line = tuple[int, list[float]]


class RelocationOptions(TableOptions, frozen=True):
    max_tiers: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_TIERS)] | None,
        Meta(description="the height limit (default: the file's, or the highest stack + 2)"),
    ] = None
    stacks: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_ROWS)] | None,
        Meta(description="how many a bay has, if a table leaves out empty ones"),
    ] = None


def read(path: Path, options: RelocationOptions) -> list[Bay]:
    """Return the one instance in a Caserta file, a Lee file or a table."""
    document = Document(path, options)
    text = document.text
    lines = [
        (at, re.split(r"[\s,;]+", it.strip(" \t,;\x1a")))
        for at, it in enumerate(text.split("\n"), 1)
    ]
    lines = [(at, words) for at, words in lines if words[0] and words[0][0] != "#"]
    numeric = [not math.isnan(to_number(word)) for word in lines[0][1]] if lines else []
    try:
        if numeric == [True] * 2:
            return [_caserta(_numbers(lines, path), options, path)]
        if len(numeric) == 6 and all(numeric[1:]):
            return [
                _lee(_numbers([(lines[0][0], lines[0][1][1:]), *lines[1:]], path), options, path)
            ]
        return [_table(document, options, stem(path))]
    except InputError as error:
        raise error.within(path) from None


def convert(data: Any, options: RelocationOptions) -> Bay:
    if hasattr(data, "columns"):
        return _table(Document(data, options), options, "bay")
    if not isinstance(data, Bay):
        return Bay([*data, *[[]] * ((options.stacks or 0) - len(data))], options.max_tiers)
    return dataclasses.replace(data, tiers=options.max_tiers) if options.max_tiers else data


def texts(bay: Bay) -> dict[str, str]:
    count, lines = sum(map(len, bay.stacks)), list[list[float]]()
    if not bay.places:
        lines = [[len(bay.stacks), count], *([len(it), *it] for it in bay.stacks)]
    else:
        lines = [[len(bay.stacks) // bay.rows, bay.rows, bay.limit, count, count]]
        for place, stack in zip(bay.places, bay.stacks, strict=True):
            lines.append([*place, len(stack), *(it for label in stack for it in (label, label))])
    body = "".join(" ".join(f"{it:.0f}" for it in line) + "\n" for line in lines)
    return {f"{bay.name}.dat": f"{bay.name} {body}" if bay.places else body}


def export(suffix: str, solved: Sequence[tuple[Bay, Result]]) -> str:
    """CSV has every lift, and text draws the bay before each relocation."""
    rows, drawings = [], list[str]()
    for bay, result in (it for it in solved if it[1].feasible):
        for step, (origin, target, stacks) in enumerate(check.lifts(bay, result.solution or ()), 1):
            label, names = stacks[origin][-1], bay.stack_names or range(1, len(stacks) + 1)
            kind, to = ("retrieve", "") if target is None else ("relocate", names[target])
            rows.append(
                (bay.name, step, kind, int(label) if label % 1 == 0 else label, names[origin], to)
            )
            if suffix == ".txt" and target is not None:
                title = f"Move {len(drawings) + 1}: {label:g} from {names[origin]} to {to}"
                drawings.append(f"{title}\n{_drawing(bay, stacks, origin, target)}")
    header = ("instance", "step", "kind", "order", "from", "to")
    return csv_text(header, rows) if suffix == ".csv" else "\n".join(drawings)


def _drawing(bay: Bay, stacks: list[list[float]], origin: int, target: int) -> str:
    """The container to move is in brackets, and a star marks where it goes."""
    shown = check.beside(bay, origin, target)
    columns = [[f"{label:g}" for label in stacks[at]] + ["*"] * (at == target) for at in shown]
    columns[shown.index(origin)][-1] = f"[{stacks[origin][-1]:g}]"
    columns = [
        [f"({at + 1})", *it] + ["."] * (bay.limit - len(it))
        for at, it in zip(shown, columns, strict=True)
    ]
    width = 1 + max(len(cell) for column in columns for cell in column)
    lines = [
        "".join(cell.center(width) for cell in tier).rstrip() for tier in zip(*columns, strict=True)
    ]
    return "\n".join(lines[::-1]) + "\n"


def _numbers(lines: Sequence[tuple[int, list[str]]], path: Path) -> list[Line]:
    rows = [(at, [to_number(word) for word in words]) for at, words in lines]
    for (at, values), (_, words) in zip(rows, lines, strict=True):
        for value, word in zip(values, words, strict=True):
            if not math.isfinite(value):
                raise InputError(f"{word[:40]!r} is not a number", path, at)
    return rows


def _labels(line: Line, skipped: int, copies: int, path: Path) -> list[float]:
    """After `skipped` numbers and the height come the labels, each written `copies` times."""
    at, values = line
    if len(values) <= skipped or len(values) - skipped - 1 != copies * values[skipped]:
        raise InputError("the stack's height does not match the labels after it", path, at)
    return values[skipped + copies :: copies]


def _count(stacks: Sequence[Sequence[float]], promised: float, line: int, path: Path) -> None:
    if (found := sum(map(len, stacks))) != promised:
        raise InputError(
            f"this promises {promised:g} containers, but there are {found}", path, line
        )


def _caserta(lines: list[Line], options: RelocationOptions, path: Path) -> Bay:
    (at, (count, containers)), *rest = lines
    check_size(count, count, 0)
    if len(rest) != count:
        raise InputError(f"this promises {count:g} stacks, but there are {len(rest)}", path, at)
    stacks = [_labels(line, 0, 1, path) for line in rest]
    _count(stacks, containers, at, path)
    return Bay(
        stacks + [[]] * ((options.stacks or 0) - len(stacks)), options.max_tiers, name=stem(path)
    )


def _lee(lines: list[Line], options: RelocationOptions, path: Path) -> Bay:
    (at, (bays, rows, tiers, containers, _)), *rest = lines
    if min(bays, rows, tiers) < 1 or bays % 1 or rows % 1 or tiers % 1:
        raise InputError("bays, rows and tiers are whole numbers from 1", path, at)
    check_size(bays * rows, rows, tiers)
    stacks: dict[Any, list[float]] = {}
    for line in rest:
        labels, (bay, row) = _labels(line, 2, 2, path), line[1][:2]
        if (
            (bay, row) in stacks
            or bay not in range(1, int(bays) + 1)
            or row not in range(1, int(rows) + 1)
        ):
            raise InputError(
                f"bay {bay:g}, row {row:g} is outside the yard, or listed twice", path, line[0]
            )
        stacks[int(bay), int(row)] = labels
    _count(list(stacks.values()), containers, at, path)
    return _yard(stacks, int(bays), int(rows), options.max_tiers or int(tiers), stem(path))


def _yard(
    stacks: dict[Any, list[float]], bays: int, rows: int, tiers: int | None, name: str
) -> Bay:
    """Stacks that are not listed are empty, and come last."""
    check_size(bays * rows, rows, 0)
    grid = ((bay + 1, row + 1) for bay in range(bays) for row in range(rows))
    stacks = stacks | {place: [] for place in grid if place not in stacks}
    return Bay(list(stacks.values()), tiers, list(stacks), name)


def _table(document: Document, options: RelocationOptions, name: str) -> Bay:
    return sheets.read(document, name, options.max_tiers, options.stacks)
