"""Starting a new run, or resuming one that matches what the user asks for."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.settings import merge, plain
from stowline.policy.file import Policy, fingerprint
from stowline.training import config as configs, folder
from stowline.training.distributed import ProcessGroup, join_process_group
from stowline.training.first_weights import shipped_policy
from stowline.training.folder import Checkpoint
from stowline.training.job import Job
from stowline.training.model import deterministic
from stowline.training.run import Callback, Run

HISTORY_PRESET = "log"  # A run on a user's histories has this preset, unless it names another.


class Request(NamedTuple):
    """What a user asked for. A setting that is left out comes from the run, `start` or the preset.

    Attributes:
        problem: The problem.
        out: The run's folder.
        command: The command that the policy file records.
        settings: The settings that the user gave, nested as in `Config`.
        instances: The user's instances. Without any, the problem's generator is used.
        part: The policy's part to train. By default it is the problem's first.
        start: A policy to start from.
        resume: Whether to continue the run in `out`.
        device: The name of the torch device.
        held_out: Instances to validate on. If there are any, `instances` are used as they are.
        started: The `time.perf_counter()` from which a budget of minutes counts. By default it
            counts from the call of `train`.
    """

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
    started: float | None = None


def train(request: Request, quiet: bool = False, callback: Callback | None = None) -> Policy:
    """Start or resume the run that is asked for, and return its best policy."""
    if request.started is None:
        request = request._replace(started=time.perf_counter())
    with join_process_group() as group, deterministic(request.device):
        request = request._replace(settings={**request.settings, "workers": group.world_size})
        # After a worker has died, `torchrun` starts the same command again, without --resume.
        is_restart = group.restarted and (not group.is_main or request.out.is_dir())
        resume = request.resume or is_restart
        # A mistake in the settings of a new run is reported before its folder is made.
        job = None if resume else _new_job(request)

        with _working_folder(request.out, resume, group) as out:
            checkpoint = _load_shared_checkpoint(out, group)
            if checkpoint:
                # A restart may only continue a run that the same command began.
                commands = checkpoint.best.parts[checkpoint.part].record.commands
                if not request.resume and request.command not in commands:
                    raise InputError(folder.RUN_EXISTS, out)
                checkpoint = checkpoint.for_problem(request.problem, request.out)
                job = _resumed_job(request, checkpoint)
            job = _with_equal_threads(job or _new_job(request), group)
            quiet = quiet or not group.is_main
            return Run(job, out, request.device, checkpoint, group, quiet).train(callback)


def configure(request: Request) -> configs.Config:
    """Return the configuration of a new run.

    The user's settings are laid over a preset. If the user names none and starts from a trained
    part, they are laid over the settings of that part. On histories, only the network and the
    problem's settings come from that part, or else from the shipped policy.
    """
    problem = request.problem
    part = _part_name(request)
    if problem.simulator.histories and request.instances:
        base = _base_for_histories(request, part)
    elif request.start and part in request.start.parts and "preset" not in request.settings:
        base = dict(request.start.parts[part].record.config)
        del base["threads"], base["budget"], base["seed"]
    else:
        default_preset = "default" if part == problem.solver.parts[0] else part
        name = request.settings.get("preset", default_preset)
        base = {**configs.preset(problem, str(name)), "preset": name}
    return configs.build(problem, base, request.settings)


def _base_for_histories(request: Request, part: str) -> dict[str, Any]:
    name = request.settings.get("preset", HISTORY_PRESET)
    base = {**configs.preset(request.problem, str(name)), "preset": name}
    policy = request.start or shipped_policy(request.problem)
    if policy is None or part not in policy.parts:
        return base
    record = policy.parts[part].record
    inherited = {"network": plain(record.network), "problem": record.config["problem"]}
    return merge(base, inherited)


@contextmanager
def _working_folder(out: Path, resume: bool, group: ProcessGroup) -> Iterator[Path]:
    """Yield the run's folder to the main process, and a temporary one to each of the others."""
    if group.is_main:
        with folder.claim(out, resume):
            yield out
    else:
        # The other processes thus need no shared disk, and leave nothing behind.
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)


def _load_shared_checkpoint(out: Path, group: ProcessGroup) -> Checkpoint | None:
    """Return the main process's checkpoint, if it has one, in every process."""
    if group.world_size > 1:
        path = out / folder.CHECKPOINT
        data = group.broadcast_bytes(path.read_bytes() if path.exists() else b"")
        if data and not group.is_main:
            path.write_bytes(data)
    return folder.load(out)


def _with_equal_threads(job: Job, group: ProcessGroup) -> Job:
    """Give all processes the smallest machine's threads, since a checkpoint records one number."""
    threads = group.minimum(job.config.threads)
    return job._replace(config=replace(job.config, threads=threads))


def _part_name(request: Request) -> str:
    return request.part or request.problem.solver.parts[0]


def _new_job(request: Request) -> Job:
    job = _job(request, configure(request), _part_name(request))
    return job._replace(start=request.start)


def _resumed_job(request: Request, checkpoint: Checkpoint) -> Job:
    """Return the checkpoint's job, or raise `InputError` if more than the budget has changed."""
    problem = request.problem
    # Building it again spells out the settings that were added after the run began.
    recorded = plain(configs.build(problem, plain(checkpoint.config)))
    if [fingerprint(instance) for instance in request.instances] != checkpoint.inputs:
        if checkpoint.inputs:
            raise InputError("this run trains on other files; name the same ones", request.out)
        raise InputError("this run trains on the generator, not on files", request.out)
    config = configs.build(problem, recorded, request.settings)
    changes = sorted(_changed_settings(recorded, plain(config)))
    if changes:
        cause = f"only the budget may change on resuming, not {', '.join(changes)}"
        raise InputError(f"{cause}; to go on differently, start a new run with --init", request.out)
    return _job(request, config, checkpoint.part)


def _job(request: Request, config: configs.Config, part: str) -> Job:
    job = Job(request.problem, config, part, request.instances, request.command)
    return job._replace(held_out=request.held_out, started=request.started or 0.0)


def _changed_settings(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the dotted name and the old value of each setting that differs, except the budget."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new.keys() - {"budget"}:
            yield from _changed_settings(old.get(key), new[key], (*path, key))
    elif old != new:
        yield f"{'.'.join(path)} (it was {old})"
