"""Starting a run, or resuming one that matches what is asked for."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.settings import plain
from stowline.policy.file import Policy, fingerprint
from stowline.training import config as configs, folder as files
from stowline.training.distributed import Crew, assembled
from stowline.training.model import deterministic
from stowline.training.run import Callback, Job, Run


class Request(NamedTuple):
    """What a user asked for. Anything left out comes from the run, `start` or the preset."""

    problem: Problem
    out: Path
    command: str
    settings: Mapping[str, Any]
    instances: Sequence[Instance] = ()
    part: str | None = None
    start: Policy | None = None
    resume: bool = False
    device: str = "cpu"
    held_out: Sequence[Instance] = ()


def train(request: Request, quiet: bool = False, callback: Callback | None = None) -> Policy:
    """Start or resume the run that is asked for, and return its best policy."""
    asked = request.resume
    with assembled() as crew, deterministic(request.device), ExitStack() as held:
        request = request._replace(
            settings={**request.settings, "workers": crew.size},
            # After a worker has died, `torchrun` starts the same command again.
            resume=request.resume or (crew.restarted and (crew.rank > 0 or request.out.is_dir())),
        )
        # A mistake in the settings is reported before the folder is made.
        job, out = None if request.resume else _new(request), request.out
        if crew.rank:  # it needs no shared disk, and leaves nothing behind
            out = Path(held.enter_context(tempfile.TemporaryDirectory()))
        else:
            held.enter_context(files.claim(out, request.resume))
        if crew.size > 1:
            path = out / files.CHECKPOINT
            data = crew.bytes_of(0, path.read_bytes() if path.exists() else b"")
            if data and crew.rank:
                path.write_bytes(data)
        checkpoint = files.load(out)
        if checkpoint and not asked and request.command not in _commands(checkpoint):
            raise InputError("there is a run here; add --resume, or choose another --out", out)
        if checkpoint:
            checkpoint = checkpoint.for_problem(request.problem, request.out)
            job = _resumed(request, checkpoint)
        job = _with_equal_threads(job or _new(request), crew)
        return Run(job, out, request.device, checkpoint, crew).go(quiet or crew.rank > 0, callback)


def _with_equal_threads(job: Job, crew: Crew) -> Job:
    """Give all workers the smallest machine's threads, since a checkpoint records one number."""
    threads = crew.minimum(job.config.threads)
    return job._replace(config=msgspec.structs.replace(job.config, threads=threads))


def _commands(checkpoint: files.Checkpoint) -> Sequence[str]:
    return checkpoint.best.parts[checkpoint.part].record.commands


def configure(request: Request) -> configs.Config:
    """The configuration of a new run."""
    problem, start = request.problem, request.start
    part = request.part or problem.solver.parts[0]
    if start and part in start.parts and "preset" not in request.settings:
        base = dict(start.parts[part].record.config)
        del base["threads"], base["budget"], base["seed"]
    else:
        name = request.settings.get(
            "preset", "default" if part == problem.solver.parts[0] else part
        )
        base = {**configs.preset(problem, str(name)), "preset": name}
    return configs.build(problem, base, request.settings)


def _new(request: Request) -> Job:
    part = request.part or request.problem.solver.parts[0]
    return _job(request, configure(request), part)._replace(start=request.start)


def _job(request: Request, config: configs.Config, part: str) -> Job:
    return Job(
        request.problem, config, part, request.instances, request.command, None, request.held_out
    )


def _resumed(request: Request, checkpoint: files.Checkpoint) -> Job:
    problem = request.problem
    # Building it again spells out the settings that were added after the run began.
    recorded = plain(configs.build(problem, plain(checkpoint.config)))
    if [fingerprint(instance) for instance in request.instances] != checkpoint.inputs:
        used = (
            "other files; name the same ones"
            if checkpoint.inputs
            else "the generator, not on files"
        )
        raise InputError(f"this run trains on {used}", request.out)
    config = configs.build(problem, recorded, request.settings)
    if changes := sorted(_changes(recorded, plain(config))):
        cause = f"only the budget may change on resuming, not {', '.join(changes)}"
        raise InputError(f"{cause}; to go on differently, start a new run with --init", request.out)
    return _job(request, config, checkpoint.part)


def _changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new.keys() - {"budget"}:
            yield from _changes(old.get(key), new[key], f"{path}{key}.")
    elif old != new:
        yield f"{path[:-1]} (it was {old})"
