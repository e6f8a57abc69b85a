"""The `stowline` command: its dispatch, its error messages and its exit status.

This module imports little, so that `stowline --help` answers without loading NumPy or Numba.
"""

import argparse
import gc
import io
import logging
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout

from stowline.cli.streams import GuardedStream
from stowline.core.errors import Infeasible, StowlineError, TrainingError

PROBLEM_COMMANDS = {
    "solve": "answer instances with a policy or a rule",
    "train": "train a policy with PPO",
    "evaluate": "compare a policy with every rule and the reference",
    "specialise": "train a second policy on what a first one does worst",
    "tune": "search for better training settings",
    "generate": "write example instances",
    "check": "test that a problem keeps the protocol",
}
GENERAL_COMMANDS = {
    "examples": "copy out the sample files that the tutorials use",
    "serve": "answer over HTTP",
    "study": "rerun the experiments of Verbakel (2024)",
}
TRAINING_COMMANDS = ("train", "specialise", "tune", "study")
INTERPRETER_SECONDS = 1.0  # Python takes about this long to start, and to exit with PyTorch loaded.

SUCCESS = 0
NO_FEASIBLE_ANSWER = 1  # A training run that diverges ends with this too.
BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Solving uses one core, and training runs its own threads. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An id that the terminal cannot encode must not crash the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    stdout = GuardedStream(sys.stdout)
    with redirect_stdout(stdout), redirect_stderr(GuardedStream(sys.stderr)):
        status = _run_and_report(list(sys.argv[1:] if argv is None else argv))
        stdout.flush()
        if stdout.error is None or status not in (SUCCESS, NO_FEASIBLE_ANSWER):
            return status
        if isinstance(stdout.error, BrokenPipeError):  # The reader has seen enough, as `head` does.
            return BROKEN_PIPE
        cause = f"standard output cannot be written: {stdout.error.strerror}"
        print(f"stowline: error: {cause}", file=sys.stderr)
        return BAD_INPUT


def _run_and_report(argv: list[str]) -> int:
    """Run a command, and turn an error that users can act on into a message and a status."""
    log = logging.getLogger("stowline")
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return _run(argv)
    except StowlineError as error:
        print(f"stowline: error: {error}", file=sys.stderr)
        return NO_FEASIBLE_ANSWER if isinstance(error, TrainingError | Infeasible) else BAD_INPUT
    except MemoryError:
        print("stowline: error: these inputs and settings need more memory", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as request:
        if request.code:
            raise
        return SUCCESS  # After --help or --version, the output still has to be checked.
    finally:
        log.removeHandler(handler)


def _run(argv: list[str]) -> int:
    """Run a command. It has a function of its name in both `arguments` and `commands`."""
    command = argv[0] if argv else None
    if command in TRAINING_COMMANDS:
        from stowline.training.allocator import keep_freed_memory

        keep_freed_memory()
    if command in GENERAL_COMMANDS:
        return _run_general_command(argv[0], argv[1:])
    # The command and the problem are parsed first, since the other options depend on both.
    head = _top_parser().parse_args(argv[:2])
    return _run_problem_command(head.command, head.problem, argv[2:])


def _run_general_command(command: str, words: list[str]) -> int:
    from stowline.cli import arguments, commands

    parser = argparse.ArgumentParser(
        f"stowline {command}", description=GENERAL_COMMANDS[command], allow_abbrev=False
    )
    getattr(arguments, command)(parser)
    return getattr(commands, command)(**vars(parser.parse_args(words)))


def _run_problem_command(command: str, problem_name: str, words: list[str]) -> int:
    started = time.perf_counter() - INTERPRETER_SECONDS
    # Imports make no garbage, and searching them for it takes a tenth of a short run.
    gc.disable()
    try:
        from stowline.api.inputs import problem_of
        from stowline.cli import arguments, commands

        problem = problem_of(problem_name)
    finally:
        gc.freeze()
        gc.enable()
    parser = argparse.ArgumentParser(
        f"stowline {command} {problem.name}",
        description=f"{problem.name}: {problem.summary}",
        allow_abbrev=False,
    )
    getattr(arguments, command)(parser, problem)
    parsed = parser.parse_intermixed_args(_with_coordinates_attached(words))
    if command == "train":
        parsed.started = started
    return getattr(commands, command)(problem, **vars(parsed))


def _with_coordinates_attached(words: list[str]) -> list[str]:
    """Return `--depot -33.9,18.4` as one word, since argparse takes that value for an option."""
    joined: list[str] = []
    for word in words:
        follows_option = joined and re.fullmatch(r"--[\w-]+", joined[-1])
        is_negative_pair = re.match(r"-[\d.]+[,;]", word)
        if follows_option and is_negative_pair:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _top_parser() -> argparse.ArgumentParser:
    """Return the parser of the first two words, which also gives `stowline --help`."""
    from stowline.problems import REGISTRY

    parser = argparse.ArgumentParser("stowline", description="Learn logistics decisions with PPO.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text in PROBLEM_COMMANDS.items():
        more = f"The options depend on the problem: see stowline {name} PROBLEM --help."
        command = commands.add_parser(name, help=text, description=text, epilog=more)
        command.add_argument(
            "problem", metavar="PROBLEM", help=", ".join([*REGISTRY, "or your own"])
        )
    for name, text in GENERAL_COMMANDS.items():
        commands.add_parser(name, help=text)
    return parser


class _Version(argparse.Action):
    """Package metadata is slow to import, so it is read only when asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"stowline {version('stowline')}")
        parser.exit()
