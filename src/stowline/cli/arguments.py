"""The commands' arguments. A problem's own options come from its `options_type`."""

import argparse
import tomllib
from pathlib import Path
from typing import Any, get_type_hints

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.settings import merge


def solve(parser: argparse.ArgumentParser, problem: Problem) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    method = parser.add_mutually_exclusive_group()
    method.add_argument("--policy", type=Path, metavar="P", help="a policy file or a run's folder")
    rules = ", ".join(
        filter(
            None,
            [
                *problem.rules.built_in,
                *(it.name for it in problem.rules.standard),
                problem.evaluator.reference_name,
            ],
        )
    )
    method.add_argument("--rule", metavar="NAME", help=f"instead of a policy: {rules}")
    _effort(parser, problem, "for each instance; 0 is the policy's single pass (default: about 1)")
    parser.add_argument(
        "--json", action="store_true", help="print a line of JSON for each instance"
    )
    formats = ", ".join([*problem.writer.formats, ".json"])
    parser.add_argument("--out", type=Path, metavar="PATH", help=f"write the solutions: {formats}")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the first twelve solutions")


def train(parser: argparse.ArgumentParser, problem: Problem) -> None:
    _run(parser)
    parser.add_argument("--preset", metavar="NAME", help=", ".join(problem.policies.presets))
    parser.add_argument("--start-from", metavar="RULE", help="begin at the level of this own rule")
    parser.add_argument("--init", type=Path, metavar="P", help="start from this policy's weights")
    parser.add_argument(
        "--part", metavar="NAME", help=f"which to train: {', '.join(problem.solver.parts)}"
    )


def specialise(parser: argparse.ArgumentParser, problem: Problem) -> None:
    _run(parser)
    parser.add_argument(
        "--policy", type=Path, metavar="P", help="the first policy (default: shipped)"
    )
    parser.add_argument("--screen", type=_count, metavar="N", help="instances to look through")
    parser.add_argument(
        "--share", type=float, metavar="S", help="of the worst to keep (default: 0.1)"
    )
    parser.add_argument("--fresh", action="store_true", help="start from random weights")


def generate(parser: argparse.ArgumentParser, problem: Problem) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder for the files"
    )
    parser.add_argument("--instances", type=_count, default=1, metavar="N")
    _set(parser, "a setting of the generator, as in problem.NAME=VALUE; may be repeated")
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="run it again to resume"
    )
    parser.add_argument("--scale", choices=("quick", "full"), default="quick")
    parser.add_argument("--minutes", type=float, metavar="M", help="the most that one run may take")
    parser.add_argument("--sweeps", action="store_true", help="add those of appendices A and B")
    parser.add_argument("--workers", type=int, metavar="N", help="runs at once, on a core each")
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def evaluate(parser: argparse.ArgumentParser, problem: Problem) -> None:
    _files(parser)
    parser.add_argument("--policy", type=Path, metavar="P", help="a policy file or a run's folder")
    count = f"how many to generate (default: {problem.evaluator.test_instances})"
    parser.add_argument("--instances", type=_count, metavar="N", help=count)
    _set(parser, "a setting of the generator, as in problem.NAME=VALUE; may be repeated")
    _effort(parser, problem, "also compare a search of this length, with and without the policy")
    parser.add_argument("--runs", type=int, default=8, metavar="N", help="passes, to split the gap")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a self-contained page")


def tune(parser: argparse.ArgumentParser, problem: Problem) -> None:
    _files(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="run it again to resume"
    )
    parser.add_argument("--trials", type=int, metavar="N", help="in all (default: 20)")
    parser.add_argument("--minutes", type=float, metavar="M", help="for each trial (default: 0.5)")
    parser.add_argument("--steps", type=_count, metavar="N", help="for each trial")
    parser.add_argument("--workers", type=int, metavar="N", help="trials at once, on a core each")
    parser.add_argument("--seeds", type=int, metavar="N", help="for the verdict (default: 3)")
    parser.add_argument("--preset", metavar="NAME", help=", ".join(problem.policies.presets))
    _set(parser, "a setting over the preset; may be repeated")
    parser.add_argument("--seed", type=int, metavar="N")


def check(parser: argparse.ArgumentParser, problem: Problem) -> None:
    _set(parser, "a setting of the generator, as in problem.NAME=VALUE; may be repeated")


def serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="default: 127.0.0.1; any other needs STOWLINE_TOKEN")
    parser.add_argument("--port", type=int, metavar="N", help="default: 8000")
    parser.add_argument("--workers", type=int, metavar="N", help="solves at once (default: 1)")
    parser.add_argument(
        "--policy",
        action="append",
        dest="policies",
        metavar="P",
        help="in place of its problem's shipped one; may be repeated",
    )
    parser.add_argument("--rules", metavar="FILE.py", help="own rules that those policies need")


def problem_options(parser: argparse.ArgumentParser, problem: Problem) -> None:
    parser.add_argument("--rules", type=Path, metavar="FILE.py", help="run it, and use its rules")
    group = parser.add_argument_group(f"{problem.name} input")
    hints = get_type_hints(problem.reader.options_type, include_extras=True)
    for name in problem.reader.options_type.__struct_fields__:
        flag, description = f"--{name.replace('_', '-')}", hints[name].__metadata__[0].description
        action = "store_true" if hints[name].__origin__ is bool else "store"
        group.add_argument(flag, action=action, help=description, default=argparse.SUPPRESS)


def settings(assignments: list[str] | None) -> dict[str, Any]:
    """Nested settings from `a.b=value`. A value is TOML, or else a bare word."""
    layers = []
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, as in ppo.envs=64; got {assignment!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            words = [word.strip(" '\"") for word in text.strip("[]").split(",")]
            value = words if text.startswith("[") or len(words) > 1 else text
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        layers.append(value)
    return merge(*layers)


def _run(parser: argparse.ArgumentParser) -> None:
    _files(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    budget = parser.add_argument_group("budget for the whole run (default: two minutes)")
    budget.add_argument("--minutes", type=float, metavar="M")
    budget.add_argument("--steps", type=_count, metavar="N")
    budget.add_argument("--episodes", type=_count, metavar="N")
    parser.add_argument("--config", type=Path, metavar="TOML", help="a file of settings")
    _set(parser, "a setting over that file, as in ppo.envs=64; may be repeated")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--resume", action="store_true", help="go on with the run in DIR")
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def _files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="default: the generator"
    )


def _set(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--set", action="append", dest="settings", metavar="NAME=VALUE", help=text)


def _effort(parser: argparse.ArgumentParser, problem: Problem, time_help: str) -> None:
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help=time_help)
    parser.add_argument("--decode", choices=("greedy", "sample", "beam"), help="force this decoder")
    parser.add_argument("--width", type=int, metavar="N", help="runs side by side; repeats exactly")
    parser.add_argument("--workers", type=int, metavar="N", help="cores to use (default: 1)")
    if problem.solver.steerings:
        exact = "of the search, instead of a time limit; repeats exactly"
        parser.add_argument("--iterations", type=_count, metavar="N", help=exact)
        parser.add_argument("--steering", choices=problem.solver.steerings, help="of the search")
    parser.add_argument("--pair", choices=("both", "select"), help="how to use a specialist")
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def _count(text: str) -> int:
    """A whole number, which may be written as 2e6 or 2_000_000."""
    try:
        if (value := float(text)).is_integer():
            return int(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
