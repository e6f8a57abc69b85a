"""The `stowline` command. Exit status: 0 solved, 1 no feasible answer, 2 bad input or usage."""

import argparse
import gc
import io
import logging
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout

from stowline.cli.streams import GuardedStream
from stowline.core.errors import Infeasible, StowlineError, TrainingError

COMMANDS = {
    "solve": "answer instances with a policy or a rule",
    "train": "train a policy with PPO",
    "evaluate": "compare a policy with every rule and the reference",
    "specialise": "train a second policy on what a first one does worst",
    "tune": "search for better training settings",
    "generate": "write example instances",
    "check": "test that a problem keeps the protocol",
}
WITHOUT_PROBLEM = {"serve": "answer over HTTP", "study": "rerun the experiments of Verbakel (2024)"}
TRAINING_COMMANDS = ("train", "specialise", "tune", "study")
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Solving uses one core, and training runs its own threads. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an id never crashes a narrow terminal
    stdout = GuardedStream(sys.stdout)
    with redirect_stdout(stdout), redirect_stderr(GuardedStream(sys.stderr)):
        status = _run_and_report(list(sys.argv[1:] if argv is None else argv))
        stdout.flush()
        if stdout.error is None or status not in (0, 1):
            return status
        if isinstance(stdout.error, BrokenPipeError):  # The reader has seen enough, as `head` does.
            return BROKEN_PIPE
        cause = f"standard output cannot be written: {stdout.error.strerror}"
        print(f"stowline: error: {cause}", file=sys.stderr)
        return 2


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
        return 1 if isinstance(error, TrainingError | Infeasible) else 2
    except MemoryError:
        print("stowline: error: these inputs and settings need more memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as request:
        if request.code:
            raise
        return 0  # After --help or --version, the output still has to be checked.
    finally:
        log.removeHandler(handler)


def _run(argv: list[str]) -> int:
    """The command and the problem come first, since the other options depend on both."""
    if argv and argv[0] in TRAINING_COMMANDS:
        from stowline.training.allocator import keep_freed_memory

        keep_freed_memory()
    if argv and (name := argv[0]) in WITHOUT_PROBLEM:
        from stowline.cli import arguments, commands

        parser = argparse.ArgumentParser(
            f"stowline {name}", description=WITHOUT_PROBLEM[name], allow_abbrev=False
        )
        getattr(arguments, name)(parser)
        return getattr(commands, name)(**vars(parser.parse_args(argv[1:])))
    head = _top_parser().parse_args(argv[:2])

    # Imports make no garbage, and searching them for it takes a tenth of a short run.
    gc.disable()
    try:
        from stowline.api.inputs import problem_of
        from stowline.cli import arguments, commands

        problem = problem_of(head.problem)
    finally:
        gc.freeze()
        gc.enable()
    parser = argparse.ArgumentParser(
        f"stowline {head.command} {problem.name}",
        description=f"{problem.name}: {problem.summary}",
        allow_abbrev=False,
    )
    getattr(arguments, head.command)(parser, problem)
    if head.command not in ("generate", "check"):
        arguments.problem_options(parser, problem)
    given = parser.parse_intermixed_args(_with_coordinates_attached(argv[2:]))
    return getattr(commands, head.command)(problem, **vars(given))


def _with_coordinates_attached(words: list[str]) -> list[str]:
    """Return `--depot -33.9,18.4` as one word, since argparse takes that value for an option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-[\d.]+[,;]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _top_parser() -> argparse.ArgumentParser:
    from stowline.problems import REGISTRY

    parser = argparse.ArgumentParser("stowline", description="Learn logistics decisions with PPO.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text in COMMANDS.items():
        more = f"The options depend on the problem: see stowline {name} PROBLEM --help."
        command = commands.add_parser(name, help=text, description=text, epilog=more)
        command.add_argument(
            "problem", metavar="PROBLEM", help=", ".join([*REGISTRY, "or your own"])
        )
    for name, text in WITHOUT_PROBLEM.items():
        commands.add_parser(name, help=text)
    return parser


class _Version(argparse.Action):
    """Package metadata is slow to import, so it is read only when asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"stowline {version('stowline')}")
        parser.exit()
