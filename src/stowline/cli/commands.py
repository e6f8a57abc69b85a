"""What each command does with its parsed arguments. Each returns the exit status."""

import json
import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from stowline.api import solving, training
from stowline.cli import arguments, results
from stowline.cli.streams import stdout_has_failed
from stowline.core.errors import InputError, require
from stowline.core.interrupts import deferred_interrupt, sigterm_as_interrupt
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.core.settings import parse
from stowline.io.files import check_writable, read_bytes, write_atomic
from stowline.policy.file import FILE_NAME

log = logging.getLogger("stowline")

PICTURES = (".png", ".svg", ".pdf")


def solve(
    problem: Problem, files: list[Path], out: Path | None, plot: Path | None, **given: Any
) -> int:
    """Print each result as it is found, and write the files however the run ends."""
    as_json = given.pop("json")
    options = {
        key: given.pop(key) for key in problem.reader.options_type.__struct_fields__ if key in given
    }
    instances = solving.read(problem, files, **options)
    inputs = _inputs(files, given["policy"], options)
    _check_solve_outputs(problem, instances, inputs, out, plot)

    with_solution = len(instances) == 1 and not out
    solved: list[tuple[Instance, Result]] = []
    answers = solving.solve_all(problem, instances, **given)
    try:
        with sigterm_as_interrupt(), closing(answers):
            for instance, result in zip(instances, answers, strict=True):
                solved.append((instance, result))
                text = (
                    results.as_json(result) if as_json else results.as_text(result, with_solution)
                )
                print(text, flush=True)
                if stdout_has_failed() and not (out or plot):
                    return 0  # The caller reports the failure.
    finally:
        with deferred_interrupt(threading.Event()):
            if out:
                results.write_solutions(problem, solved, len(instances), out)
            if plot:
                results.write_plot(problem, solved, len(instances), plot)
    if len(solved) > 1 and (total := problem.writer.total([result for _, result in solved])):
        log.info("%s", total)
    return 0 if all(result.feasible for _, result in solved) else 1


def train(problem: Problem, **given: Any) -> int:
    return _learn(training.train, problem, **given)


def specialise(problem: Problem, **given: Any) -> int:
    return _learn(training.specialise, problem, **given)


def evaluate(problem: Problem, files: list[Path], settings: list[str] | None, **given: Any) -> int:
    as_json, changes = given.pop("json"), arguments.settings(settings)
    if given["report"]:
        _check_output(given["report"], (".html", ".htm"), _inputs(files, given["policy"], {}))
    comparison = solving.evaluate(problem, files or None, settings=changes, **given)
    if as_json:
        print(json.dumps(comparison.to_dict(), allow_nan=False))
    else:
        print(comparison)
    if given["report"]:
        log.info("Wrote %s", given["report"])
    return 0


def generate(problem: Problem, out: Path, settings: list[str] | None, **given: Any) -> int:
    texts: dict[Path, str] = {}
    for instance in solving.generate(problem, settings=arguments.settings(settings), **given):
        texts |= {out / name: text for name, text in problem.writer.texts(instance).items()}
    for path, text in texts.items():
        if path.exists() and read_bytes(path) != text.encode():
            raise InputError("exists already; choose another --out", path)
    for path, text in texts.items():
        write_atomic(path, text)
        print(path)
    return 0


def tune(problem: Problem, files: list[Path], settings: list[str] | None, **given: Any) -> int:
    from stowline.adapters import tuning

    # By name, so that a worker process can find it.
    tuned = tuning.tune(problem.name, files or None, settings=arguments.settings(settings), **given)
    log.info("%s", tuned.verdict)
    print(given["out"] / tuning.BEST)
    return 0


def check(problem: Problem, settings: list[str] | None) -> int:
    from stowline.adapters import conformance

    for promise in conformance.check(problem, arguments.settings(settings)):
        print(f"ok: {promise}")
    return 0


def serve(**given: Any) -> int:
    require("serve", "fastapi", "uvicorn", "prometheus_client")
    from stowline.service import app

    values = {key: it for key, it in given.items() if it is not None}
    app.serve(parse(app.Service, values | {"token": os.environ.get("STOWLINE_TOKEN") or None}))
    return 0


def study(out: Path, **given: Any) -> int:
    from stowline.evaluation.text import render
    from stowline.thesis.study.main import REPORT, Study, run_study
    from stowline.thesis.study.running import Api

    api = Api(training.train, training.specialise, solving.evaluate)
    for title, table in run_study(parse(Study, given), out, api).items():
        print(render([title, table]))
    log.info("Wrote %s", out / REPORT)
    return 0


def _learn(
    function: Callable[..., Any],
    problem: Problem,
    files: list[Path],
    settings: list[str] | None,
    **given: Any,
) -> int:
    try:
        function(problem, files or None, settings=arguments.settings(settings), **given)
    except KeyboardInterrupt:
        log.warning("Stopped. Run the same command with --resume to go on.")
        raise
    print(given["out"] / FILE_NAME)
    return 0


def _inputs(files: list[Path], policy: Path | None, options: dict[str, Any]) -> list[Path]:
    """Return the paths that the command may read, which no output may replace."""
    texts = [value for value in options.values() if isinstance(value, str)]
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
    if out:
        _check_output(out, (*problem.writer.formats, ".json"), inputs)
        if (
            out.suffix.lower() not in (*problem.writer.joint_formats, ".json")
            and len(instances) > 1
        ):
            raise InputError(f"a {out.suffix} file holds one solution; use .csv or .json", out)
        problem.writer.check_export(out.suffix.lower(), instances[0])
    if plot:
        require("report", "matplotlib")
        _check_output(plot, PICTURES, inputs)
