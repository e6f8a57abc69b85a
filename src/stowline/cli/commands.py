"""What each command does with its parsed arguments. Each function returns the exit status.

The arguments that a command does not name go on to the Python API as they are. A command imports
its own part of the API, so that `solve` starts without the rest.
"""

import json
import logging
import os
import re
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from stowline.api.solving import read, solve_all
from stowline.cli import results
from stowline.cli.assignments import parse_assignments
from stowline.cli.samples import copy_samples
from stowline.cli.streams import stdout_has_failed
from stowline.core.errors import InputError, require
from stowline.core.interrupts import deferred_interrupt, sigterm_as_interrupt
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.core.settings import parse
from stowline.io.files import check_writable, read_bytes, write_atomic
from stowline.policy.file import FILE_NAME

log = logging.getLogger("stowline")

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
REPORT_SUFFIXES = (".html", ".htm")


def solve(
    problem: Problem, files: list[Path], out: Path | None, plot: Path | None, **keywords: Any
) -> int:
    """Print each result as it is found, and write the files however the run ends."""
    as_json = keywords.pop("json")
    option_names = problem.reader.options_type.__struct_fields__
    options = {name: keywords.pop(name) for name in option_names if name in keywords}
    instances = read(problem, files, policy=keywords["policy"], **options)
    inputs = _input_paths(files, keywords["policy"], options)
    _check_solve_outputs(problem, instances, inputs, out, plot)

    with_solution = len(instances) == 1 and not out
    solved: list[tuple[Instance, Result]] = []
    answers = solve_all(problem, instances, **keywords)
    try:
        with sigterm_as_interrupt(), closing(answers):
            for instance, result in zip(instances, answers, strict=True):
                solved.append((instance, result))
                if as_json:
                    print(results.as_json(result), flush=True)
                else:
                    print(results.as_text(problem, result, with_solution), flush=True)
                if stdout_has_failed() and not (out or plot):
                    return 0  # The caller reports the failure.
    finally:
        # A Ctrl-C that comes now must not cost the user the files.
        with deferred_interrupt(threading.Event()):
            if out:
                results.write_solutions(problem, solved, len(instances), out)
            if plot:
                results.write_plot(problem, solved, len(instances), plot)
    if len(solved) > 1 and (total := problem.writer.total([result for _, result in solved])):
        log.info("%s", total)
    return 0 if all(result.feasible for _, result in solved) else 1


def train(problem: Problem, **keywords: Any) -> int:
    """Train a policy, and print the path of its file."""
    from stowline.api import training

    return _run_training(training.train, problem, **keywords)


def specialise(problem: Problem, **keywords: Any) -> int:
    """Train a specialist, and print the path of the file that holds both policies."""
    from stowline.api import training

    return _run_training(training.specialise, problem, **keywords)


def evaluate(
    problem: Problem,
    files: list[Path],
    settings: list[str] | None,
    report: Path | None,
    **keywords: Any,
) -> int:
    """Print the comparison of a policy with the rules, as tables or as JSON."""
    from stowline.api import evaluation

    as_json = keywords.pop("json")
    changes = parse_assignments(settings)
    if report:
        _check_output(report, REPORT_SUFFIXES, _input_paths(files, keywords["policy"], {}))
    comparison = evaluation.evaluate(
        problem, files or None, settings=changes, report=report, **keywords
    )
    print(json.dumps(comparison.to_dict(), allow_nan=False) if as_json else comparison)
    if report:
        log.info("Wrote %s", report)
    return 0


def generate(problem: Problem, out: Path, settings: list[str] | None, **keywords: Any) -> int:
    """Write generated instances, and print their paths. No file with other content is replaced."""
    from stowline.api import evaluation

    texts: dict[Path, str] = {}
    for instance in evaluation.generate(problem, settings=parse_assignments(settings), **keywords):
        texts |= {out / name: text for name, text in problem.writer.texts(instance).items()}
    for path, text in texts.items():
        if path.exists() and read_bytes(path) != text.encode():
            raise InputError("exists already; choose another --out", path)
    for path, text in texts.items():
        write_atomic(path, text)
        print(path)
    return 0


def tune(
    problem: Problem, files: list[Path], out: Path, settings: list[str] | None, **keywords: Any
) -> int:
    """Search for better training settings, and print the path of the file that holds them."""
    from stowline.adapters.tuning import BEST
    from stowline.api import tuning

    changes = parse_assignments(settings)
    # The problem goes by its name, so that a worker process can find it.
    result = tuning.tune(problem.name, files or None, out=out, settings=changes, **keywords)
    log.info("%s", result.verdict)
    print(out / BEST)
    return 0


def check(problem: Problem, settings: list[str] | None) -> int:
    """Print each promise that the problem keeps."""
    from stowline.api import checking

    for promise in checking.check(problem, parse_assignments(settings)):
        print(f"ok: {promise}")
    return 0


def examples(folder: Path) -> int:
    """Copy the sample files into a folder, and print the paths of those that are new there."""
    written, kept = copy_samples(folder)
    for path in written:
        print(path)
    if kept:
        log.info("Left %d of the files in %s alone, since they exist already.", len(kept), folder)
    return 0


def serve(**keywords: Any) -> int:
    """Answer over HTTP until the process is told to stop."""
    require("serve", "fastapi", "uvicorn", "prometheus_client")
    from stowline.service import app

    values = {name: value for name, value in keywords.items() if value is not None}
    values["token"] = os.environ.get("STOWLINE_TOKEN") or None
    app.serve(parse(app.ServiceSettings, values))
    return 0


def study(out: Path, **keywords: Any) -> int:
    """Rerun the thesis's experiments, and print their tables."""
    from stowline.api import evaluation, training
    from stowline.evaluation.text import render
    from stowline.thesis.study.folder import REPORT
    from stowline.thesis.study.main import Study, run_study
    from stowline.thesis.study.running import Api

    api = Api(training.train, training.specialise, evaluation.evaluate)
    for title, table in run_study(parse(Study, keywords), out, api).items():
        print(render([title, table]))
    log.info("Wrote %s", out / REPORT)
    return 0


def _run_training(
    function: Callable[..., Any],
    problem: Problem,
    files: list[Path],
    out: Path,
    settings: list[str] | None,
    **keywords: Any,
) -> int:
    try:
        function(problem, files or None, out=out, settings=parse_assignments(settings), **keywords)
    except KeyboardInterrupt:
        log.warning("Stopped. Run the same command with --resume to go on.")
        raise
    print(out / FILE_NAME)
    return 0


def _input_paths(files: list[Path], policy: Path | None, options: dict[str, Any]) -> list[Path]:
    """Return the paths that the command may read, which no output may replace."""
    texts = [value for value in options.values() if isinstance(value, str)]
    # An option may name several files, as in `all.csv,truck=hgv.json,van=car.json`.
    texts += [part for text in texts for part in re.split(r"(?:^|,)\s*\w[\w -]*=", text)]
    paths = [*files, *map(Path, filter(os.path.isfile, texts))]
    return [*paths, policy] if policy else paths


def _check_output(path: Path, suffixes: tuple[str, ...], inputs: list[Path]) -> None:
    check_writable(path, inputs)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name must end in one of {', '.join(suffixes)}", path)


def _check_solve_outputs(
    problem: Problem,
    instances: list[Instance],
    inputs: list[Path],
    out: Path | None,
    plot: Path | None,
) -> None:
    """Refuse an output that could not be written, before any time is spent on solving."""
    if out:
        writer = problem.writer
        suffix = writer.suffix_of(out)
        _check_output(out, (*writer.formats, ".json"), inputs)
        if len(instances) > 1 and suffix not in (*writer.joint_formats, ".json"):
            raise InputError(f"a {suffix} file holds one solution; use .csv or .json", out)
        writer.check_export(suffix, instances[0])
    if plot:
        require("report", "matplotlib")
        _check_output(plot, PICTURE_SUFFIXES, inputs)
