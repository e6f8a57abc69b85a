"""Making the study's runs, one a process, and testing them on unseen instances."""

import json
import logging
import math
import multiprocessing
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

from stowline.core.settings import merge
from stowline.io.files import write_atomic
from stowline.policy.file import Policy
from stowline.thesis.pairs import SPECIALIST
from stowline.thesis.study.plan import FIRST, PRESET, Run, Scale

log = logging.getLogger("stowline")

SCREENED_A_MINUTE = 25_000  # so that mining takes about as long as a shortened run

Outcome = dict[str, Any]  # the learning curve, and `evaluate`'s JSON as "test"


class Api(NamedTuple):
    """The functions of the Python API that make a run. They come from the layer above this one."""

    train: Callable[..., Policy]
    specialise: Callable[..., Policy]
    evaluate: Callable[..., Any]


def run_all(
    runs: Sequence[Run], out: Path, scale: Scale, seed: int, api: Api, workers: int
) -> dict[str, Outcome]:
    """A run starts only when a worker is free, so that Ctrl-C leaves none queued."""
    outcomes: dict[str, Outcome] = {}
    waiting, running = list(runs), dict[Future, Run]()
    # Idle workers ignore Ctrl-C; `_work` listens for it.
    spawn, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(workers, spawn, signal.signal, deaf) as pool:
        while waiting or running:
            ready = [run for run in waiting if not run.second or FIRST in outcomes]
            for run in ready[: workers - len(running)]:
                waiting.remove(run)
                running[pool.submit(_work, run, out, scale, seed, api)] = run
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run = running.pop(future)
                outcomes[run.name] = future.result()
                episodes = outcomes[run.name]["curve"]["episodes"][-1]
                done = f"{episodes:,.0f} of {run.episodes:,} episodes"
                log.info("[%d/%d] %s: %s", len(outcomes), len(runs), run.name, done)
    return outcomes


def _work(run: Run, out: Path, scale: Scale, seed: int, api: Api) -> Outcome:
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return carry_out(run, out, scale, seed, api)
    finally:
        signal.signal(signal.SIGINT, usual)


def carry_out(run: Run, out: Path, scale: Scale, seed: int, api: Api) -> Outcome:
    """Train, or go on training, and test. A finished run's test is read back, not repeated."""
    folder = out / run.name
    common: dict[str, Any] = {
        "episodes": run.episodes,
        "minutes": scale.minutes,
        "settings": merge({"threads": 1}, run.settings),
        "seed": seed,
        "quiet": True,
    }
    if run.second:
        steps = Policy.load(out / FIRST).parts["constructor"].record.curve["steps"][-1]
        screen = min(scale.screen, math.ceil(SCREENED_A_MINUTE * (scale.minutes or 1e9)))
        # Other failures make another run.
        folder = out / f"{run.name}-after-{steps:.0f}-from-{screen}"
        arguments: dict[str, Any] = {
            "policy": out / FIRST,
            "screen": screen,
            "share": 1e-9,
            "fresh": True,
        }
        policy = api.specialise("maze", out=folder, resume=folder.is_dir(), **arguments, **common)
    else:
        policy = api.train(run.problem, out=folder, preset=PRESET, resume=folder.is_dir(), **common)
    curve = policy.parts[SPECIALIST if run.second else "constructor"].record.curve

    path, stamp = folder / "test.json", [curve["steps"][-1], *scale[1:]]
    saved = json.loads(path.read_text()) if path.exists() else {}
    if saved.get("stamp") != stamp:
        count = scale.mazes if run.problem == "maze" else scale.optimal_instances
        runs = scale.runs if run.optima else 1
        test = api.evaluate(
            run.problem, policy=policy, instances=count, runs=runs, seed=seed
        ).to_dict()
        saved = {"stamp": stamp, "test": test | {"instances": count}}
        write_atomic(path, json.dumps(saved))
    return {"curve": curve, "test": saved["test"]}
