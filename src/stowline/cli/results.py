"""How `solve` shows its results, and how it writes them to `--out` and `--plot`."""

import itertools
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.io.files import write_atomic

log = logging.getLogger("stowline")

MAX_PLOTTED = 12
SHOWN_CHARACTERS = 400  # The terminal shows this much of a solution.
SHOWN_LINES = 20

Solved = Sequence[tuple[Instance, Result]]


def as_json(result: Result) -> str:
    """Return a result as one line of JSON."""
    line = msgspec.json.encode(result.to_dict()).decode()
    # The quick encoder leaves accents as they are, which not every terminal can take.
    return line if line.isascii() else json.dumps(json.loads(line), separators=(",", ":"))


def as_text(problem: Problem, result: Result, with_solution: bool) -> str:
    """Return a result as a person reads it. One that is not feasible may hold a partial plan."""
    if result.feasible:
        outcome = f"cost {result.cost:.10g}{', optimal' if result.optimal else ''}"
    else:
        extent = "not" if result.solution is None else "partly"
        outcome = f"{extent} solved, {result.reason}"
    lines = [f"{result.instance}: {outcome} ({result.method}, {result.seconds:.3f} s)"]
    for name, value in result.details.items():
        if name == "unassigned" and value:
            lines.append(f"  unassigned: {_abridged(value)}")
        elif not isinstance(value, list):
            lines.append(f"  {name.replace('_', ' ')}: {_detail(value)}")
    if with_solution and result.solution is not None:
        lines += _first_lines(problem.writer.outline(result)) or [_abridged(result.solution)]
    return "\n".join(lines)


def write_solutions(problem: Problem, solved: Solved, expected: int, path: Path) -> None:
    """Write the results of a run that was to solve `expected` instances, or say why not."""
    suffix = problem.writer.suffix_of(path)
    if solved and suffix == ".json":
        text = "".join(f"{as_json(result)}\n" for _, result in solved)
    elif any(result.solution is not None for _, result in solved):
        text = problem.writer.export(suffix, solved)
    else:
        _report_unwritten(path)
        return
    _write(path, text, len(solved), expected)


def write_plot(problem: Problem, solved: Solved, expected: int, path: Path) -> None:
    """Draw the first results of a run that was to solve `expected` instances, or say why not."""
    if not solved:
        _report_unwritten(path)
        return
    from stowline.evaluation import figures

    shown = solved[:MAX_PLOTTED]
    picture = figures.render(figures.solutions(problem, shown), path.suffix[1:].lower())
    _write(path, picture, len(shown), min(expected, MAX_PLOTTED))


def _write(path: Path, content: str | bytes, count: int, expected: int) -> None:
    """Write a file. The results of a run that ended early never replace an older file."""
    if count == expected:
        write_atomic(path, content)
        return
    target = _unused_name(path)
    write_atomic(target, content)
    log.warning("The run ended early: %s holds only %d of %d instances.", target, count, expected)
    if target != path:
        log.warning("The older %s was left in place.", path)


def _unused_name(path: Path) -> Path:
    """Return the first of `a.csv`, `a.partial-1.csv`, `a.partial-2.csv` and so on that is free."""
    numbers = itertools.count(1)
    candidate = path
    while candidate.exists():
        candidate = path.with_stem(f"{path.stem}.partial-{next(numbers)}")
    return candidate


def _report_unwritten(path: Path) -> None:
    if path.exists():
        log.warning("There is no solution to write, so the older %s was left in place.", path)
    else:
        log.warning("There is no solution to write, so %s was not written.", path)


def _detail(value: Any) -> str:
    """Return a detail as text. A fraction keeps six digits, or all those before its point."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"


def _first_lines(lines: Sequence[str]) -> list[str]:
    shown = [_cut(line) for line in lines[:SHOWN_LINES]]
    if len(lines) > SHOWN_LINES:
        shown.append(f"and {len(lines) - SHOWN_LINES:,} more (--out or --json gives all of it)")
    return shown


def _abridged(value: Any) -> str:
    # Encoding all the moves of a long replay would take a noticeable time.
    start = value[:SHOWN_CHARACTERS] if isinstance(value, list) else value
    return _cut(json.dumps(start, ensure_ascii=False))


def _cut(text: str) -> str:
    if len(text) > SHOWN_CHARACTERS:
        return f"{text[:SHOWN_CHARACTERS]} ... (--out or --json gives all of it)"
    return text
