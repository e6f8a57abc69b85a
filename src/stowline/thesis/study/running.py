"""Train the study's runs in worker processes, and test each on unseen instances.

Every run has its own folder, and resumes from it. So a study that was interrupted, or that is given
more minutes, goes on where it stopped.
"""

import json
import logging
import math
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from stowline.core.processes import process_pool
from stowline.core.settings import merge
from stowline.core.solver import CONSTRUCTOR
from stowline.io.files import write_atomic
from stowline.policy.file import Policy
from stowline.thesis.pairs import SPECIALIST
from stowline.thesis.study.folder import Outcome, add_outcome
from stowline.thesis.study.plan import FIRST_MODEL, PRESET, Run, Scale

log = logging.getLogger("stowline")

SCREENED_PER_MINUTE = 25_000  # At this rate, mining takes about as long as a shortened run.
FAILURES_ONLY = 1e-9  # With so small a share, mining keeps only the failures, as the thesis does.


class Api(NamedTuple):
    """The functions of the Python API that make a run. They come from the layer above this one."""

    train: Callable[..., Policy]
    specialise: Callable[..., Policy]
    evaluate: Callable[..., Any]


class StudyContext(NamedTuple):
    """What all the runs of one study share."""

    out: Path
    scale: Scale
    seed: int
    api: Api


def run_all(runs: Sequence[Run], context: StudyContext, workers: int) -> None:
    """Make every run, and store each outcome in the study's folder as soon as it is known."""
    outcomes: dict[str, Outcome] = {}
    waiting = list(runs)
    running: dict[Future[Outcome], Run] = {}
    with process_pool(workers, _ignore_ctrl_c) as pool:
        while waiting or running:
            has_first_model = FIRST_MODEL.name in outcomes
            ready = [run for run in waiting if has_first_model or not run.is_specialist]
            # A run is submitted only when a worker is free, so that Ctrl-C leaves none queued.
            for run in ready[: workers - len(running)]:
                waiting.remove(run)
                running[pool.submit(_run_in_worker, run, context)] = run
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run = running.pop(future)
                outcomes[run.name] = future.result()
                add_outcome(context.out, run, outcomes[run.name])
                episodes = outcomes[run.name]["curve"]["episodes"][-1]
                played = f"{episodes:,.0f} of {run.episodes:,} episodes"
                log.info("[%d/%d] %s: %s", len(outcomes), len(runs), run.name, played)


def _ignore_ctrl_c() -> None:
    """Let an idle worker ignore Ctrl-C. Only one that has a run listens for it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run_in_worker(run: Run, context: StudyContext) -> Outcome:
    idle_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return _train_and_test(run, context)
    finally:
        signal.signal(signal.SIGINT, idle_handler)


def _train_and_test(run: Run, context: StudyContext) -> Outcome:
    """Start or resume the run, and test its best weights."""
    options: dict[str, Any] = {
        "episodes": run.episodes,
        "minutes": context.scale.minutes,
        "settings": merge({"threads": 1}, run.settings),
        "seed": context.seed,
        "quiet": True,
    }
    if run.is_specialist:
        first_folder = context.out / FIRST_MODEL.name
        first_steps = Policy.load(first_folder).parts[CONSTRUCTOR].record.curve["steps"][-1]
        screen = _mazes_to_screen(context.scale)
        # The failures depend on both numbers, and a run on other failures cannot resume this one.
        folder = context.out / f"{run.name}-after-{first_steps:.0f}-from-{screen}"
        options |= {"policy": first_folder, "screen": screen, "share": FAILURES_ONLY, "fresh": True}
        policy = context.api.specialise(run.problem, out=folder, resume=folder.is_dir(), **options)
        curve = policy.parts[SPECIALIST].record.curve
    else:
        folder = context.out / run.name
        options["preset"] = PRESET
        policy = context.api.train(run.problem, out=folder, resume=folder.is_dir(), **options)
        curve = policy.parts[CONSTRUCTOR].record.curve
    test = _test(run, policy, curve["steps"][-1], folder / "test.json", context)
    return Outcome(curve=curve, test=test)


def _mazes_to_screen(scale: Scale) -> int:
    if not scale.minutes:
        return scale.screen
    return min(scale.screen, math.ceil(SCREENED_PER_MINUTE * scale.minutes))


def _test(
    run: Run, policy: Policy, steps: float, path: Path, context: StudyContext
) -> dict[str, Any]:
    """Return the policy's test. The one in `path` is reused if its steps and sizes are the same."""
    scale = context.scale
    stamp = [
        steps,
        scale.mazes,
        scale.screen,
        scale.heuristic_instances,
        scale.optimal_instances,
        scale.runs,
    ]
    saved = json.loads(path.read_text()) if path.exists() else {}
    if saved.get("stamp") == stamp:
        return saved["test"]

    count = scale.mazes if run.problem == "maze" else scale.optimal_instances
    runs = scale.runs if run.repeats_test else 1
    comparison = context.api.evaluate(
        run.problem, policy=policy, instances=count, runs=runs, seed=context.seed
    )
    # The costs of every instance would fill megabytes, so only the number of instances is kept.
    test = comparison.to_dict() | {"instances": count}
    write_atomic(path, json.dumps({"stamp": stamp, "test": test}))
    return test
