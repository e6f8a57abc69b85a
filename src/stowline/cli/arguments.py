"""Each command's arguments, added by the function of the command's name.

What applies to a problem follows from its parts. An option that does not apply is left out of
`--help`, but is still accepted, so that one script can run several problems.
"""

import argparse
import json
import re
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Annotated, get_args, get_origin, get_type_hints

import msgspec

from stowline.core.env import EnvSettings
from stowline.core.evaluator import OnlineEvaluator, ReplayEvaluator, ThroughputEvaluator
from stowline.core.problem import Problem
from stowline.core.solver import Decoder
from stowline.thesis.presets import PRESETS as THESIS_PRESETS

POLICY_HELP = "a policy file or a run's folder"
SEED_HELP = "of all random draws (default: 0)"
TRAINING_EXAMPLE = "ppo.epochs=2"
# All tables share these options, but their examples suit just one problem, and so are left out.
WITHOUT_EXAMPLE = ("columns", "ignore", "keep_totals")
VALUE_FORMS = {
    "columns": "OURS=YOURS,...",
    **dict.fromkeys(("ignore", "features", "known_on_arrival"), "YOURS,..."),
}


def solve(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline solve`."""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the input")
    method = parser.add_mutually_exclusive_group()
    method.add_argument("--policy", type=Path, metavar="P", help=POLICY_HELP)
    rule_names = ", ".join(_rule_names(problem)) or "one of your own rules"
    method.add_argument("--rule", metavar="NAME", help=f"instead of a policy: {rule_names}")
    solver = problem.solver
    default = f"{solver.default_seconds:g}"
    time_help = f"for each instance; 0 is the policy's single pass (default: about {default})"
    if solver.timed_step:
        time_help = f"for each {solver.timed_step}; 0 is {solver.untimed_step} (default: {default})"
    _add_search(parser, problem, time_help)
    parser.add_argument("--workers", type=int, metavar="N", help="cores to use (default: 1)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=SEED_HELP)
    parser.add_argument(
        "--json", action="store_true", help="print a line of JSON for each instance"
    )
    formats = ", ".join([*problem.writer.formats, ".json"])
    parser.add_argument("--out", type=Path, metavar="PATH", help=f"write the solutions: {formats}")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the first twelve solutions")
    _add_input_options(parser, problem)


def train(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline train`."""
    _add_training_run(parser)
    _add_preset(parser, problem)
    parser.add_argument("--start-from", metavar="RULE", help="begin at the level of this own rule")
    parser.add_argument("--init", type=Path, metavar="P", help="start from this policy's weights")
    parts = problem.solver.parts
    part_help = _help_if(len(parts) > 1, f"which to train: {', '.join(parts)}")
    parser.add_argument("--part", metavar="NAME", help=part_help)
    _add_input_options(parser, problem)


def specialise(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline specialise`."""
    _add_training_run(parser)
    default = " (default: shipped)" if problem.policies.shipped else ""
    parser.add_argument("--policy", type=Path, metavar="P", help=f"the first policy{default}")
    parser.add_argument("--screen", type=_count, metavar="N", help="instances to look through")
    parser.add_argument(
        "--share", type=float, metavar="S", help="of the worst to keep (default: 0.1)"
    )
    parser.add_argument("--fresh", action="store_true", help="start from random weights")
    _add_input_options(parser, problem)


def evaluate(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline evaluate`."""
    _add_optional_files(parser)
    parser.add_argument("--policy", type=Path, metavar="P", help=POLICY_HELP)
    count_help = f"how many to generate (default: {problem.evaluator.test_instances})"
    parser.add_argument("--instances", type=_count, metavar="N", help=count_help)
    _add_generator_settings(parser, problem)
    time_help = "also compare a search of this length, with and without the policy"
    if step := problem.solver.timed_step:
        default = f"{problem.solver.default_seconds:g}"
        if isinstance(problem.evaluator, OnlineEvaluator):
            default = problem.solver.untimed_step
        time_help = f"for each {step} of every method (default: {default})"
    _add_search(parser, problem, time_help)
    workers_help = _help_if(not problem.solver.is_online, "cores for a search (default: 1)")
    parser.add_argument("--workers", type=int, metavar="N", help=workers_help)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=SEED_HELP)
    # The gap is split on the thesis's problems, where the policy chooses among rules' proposals.
    splits_gap = problem.name in THESIS_PRESETS and problem.rules.propose
    runs_help = _help_if(splits_gap, "passes to split the gap over (default: 8)")
    parser.add_argument("--runs", type=int, default=8, metavar="N", help=runs_help)
    _add_throughput_options(parser, problem)
    _add_move_rates(parser, problem)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a self-contained page")
    quiet_help = _help_if(problem.solver.is_online, "show no progress")
    parser.add_argument("--quiet", action="store_true", help=quiet_help)
    _add_input_options(parser, problem)


def tune(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline tune`."""
    _add_optional_files(parser)
    _add_folder(parser, "the search's folder; run it again to resume")
    parser.add_argument("--trials", type=int, metavar="N", help="in all (default: 20)")
    parser.add_argument("--minutes", type=float, metavar="M", help="for each trial (default: 0.5)")
    parser.add_argument("--steps", type=_count, metavar="N", help="for each trial")
    parser.add_argument("--workers", type=int, metavar="N", help="trials at once, on a core each")
    parser.add_argument("--seeds", type=int, metavar="N", help="for the verdict (default: 3)")
    _add_preset(parser, problem)
    _add_settings(parser, f"a setting over the preset, as in {TRAINING_EXAMPLE}; may be repeated")
    parser.add_argument("--seed", type=int, metavar="N", help=SEED_HELP)
    _add_input_options(parser, problem)


def generate(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline generate`."""
    _add_folder(parser, "a folder for the files")
    parser.add_argument(
        "--instances", type=_count, default=1, metavar="N", help="how many to write (default: 1)"
    )
    _add_generator_settings(parser, problem)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=SEED_HELP)


def check(parser: ArgumentParser, problem: Problem) -> None:
    """Add the arguments of `stowline check`."""
    _add_generator_settings(parser, problem)


def study(parser: ArgumentParser) -> None:
    """Add the arguments of `stowline study`."""
    _add_folder(parser, "the study's folder; run it again to resume")
    parser.add_argument(
        "--scale", choices=("quick", "full"), default="quick", help="of the runs (default: quick)"
    )
    parser.add_argument("--minutes", type=float, metavar="M", help="the most that one run may take")
    parser.add_argument("--sweeps", action="store_true", help="add those of appendices A and B")
    parser.add_argument(
        "--only",
        metavar="NAME,...",
        help="just these runs, or the groups entropy, pair, 10x10, tsp and sweeps",
    )
    parser.add_argument("--workers", type=int, metavar="N", help="runs at once, on a core each")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=SEED_HELP)


def examples(parser: ArgumentParser) -> None:
    """Add the arguments of `stowline examples`."""
    folder_help = "where to put them; no file is replaced (default: examples)"
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("examples"), metavar="DIR", help=folder_help
    )


def serve(parser: ArgumentParser) -> None:
    """Add the arguments of `stowline serve`."""
    parser.add_argument("--host", help="default: 127.0.0.1; any other needs STOWLINE_TOKEN")
    parser.add_argument("--port", type=int, metavar="N", help="default: 8000")
    parser.add_argument("--workers", type=int, metavar="N", help="solves at once (default: 1)")
    parser.add_argument(
        "--policy",
        action="append",
        dest="policies",
        metavar="P",
        help="for its problem, in place of any shipped one; may be repeated",
    )
    parser.add_argument("--rules", metavar="FILE.py", help="own rules that those policies need")
    live = parser.add_argument_group("a live yard, which keeps its state")
    live.add_argument("--yard", metavar="LAYOUT", help="the yard's layout file")
    live.add_argument("--state", metavar="DIR", help="the folder for its state; made if missing")
    live.add_argument(
        "--timezone", metavar="ZONE", help="of times without an offset, such as Europe/Berlin"
    )


def _help_if(applies: bool, text: str) -> str:
    """Return an option's help, or the marker that hides the option if it does not apply."""
    return text if applies else SUPPRESS


def _add_search(parser: ArgumentParser, problem: Problem, time_help: str) -> None:
    """Add the options that go beyond one pass of one policy. Few suit an online problem."""
    solver = problem.solver
    offline = not solver.is_online
    time_help = _help_if(offline or bool(solver.timed_step), time_help)
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help=time_help)
    default_ms = 1000 * solver.default_seconds
    step_help = f"the same in milliseconds; 0 is {solver.untimed_step} (default: {default_ms:g})"
    step_help = _help_if(solver.timed_step == "step", step_help)
    parser.add_argument("--step-ms", type=float, metavar="MS", help=step_help)
    decode_help = _help_if(offline, "force this decoder")
    parser.add_argument("--decode", choices=get_args(Decoder), help=decode_help)
    width_help = _help_if(offline, "runs side by side; repeats exactly")
    parser.add_argument("--width", type=int, metavar="N", help=width_help)
    if solver.steerings or solver.timed_step:
        scope = f"for each {solver.timed_step}" if solver.timed_step else "of the search"
        iterations_help = f"{scope}, instead of a time limit; repeats exactly"
        parser.add_argument("--iterations", type=_count, metavar="N", help=iterations_help)
    if solver.steerings:
        parser.add_argument("--steering", choices=solver.steerings, help="of the search")
    pair_help = _help_if(offline, "for a policy with a specialist: run both, or select one")
    parser.add_argument("--pair", choices=("both", "select"), help=pair_help)


def _add_throughput_options(parser: ArgumentParser, problem: Problem) -> None:
    if isinstance(problem.evaluator, ThroughputEvaluator):
        seeds_help = f"runs of a single instance (default: {problem.evaluator.seeds})"
        parser.add_argument("--seeds", type=_count, metavar="N", help=seeds_help)
        sizes_help = "also try these numbers of robots, as in 100,200,300; or auto"
        parser.add_argument("--fleet-sizes", metavar="N,...", help=sizes_help)


def _add_move_rates(parser: ArgumentParser, problem: Problem) -> None:
    if isinstance(problem.evaluator, ReplayEvaluator):
        minutes_help = "the crane minutes that one move takes (default: an assumed 2)"
        parser.add_argument("--move-minutes", type=float, metavar="M", help=minutes_help)
        cost_help = "what one move costs, to give the saving in money"
        parser.add_argument("--move-cost", type=float, metavar="AMOUNT", help=cost_help)
        parser.add_argument("--currency", metavar="TEXT", help="the unit of that cost, as in EUR")


def _add_training_run(parser: ArgumentParser) -> None:
    _add_optional_files(parser)
    _add_folder(parser, "the run's folder")
    budget = parser.add_argument_group("budget for the whole run (default: two minutes)")
    budget.add_argument("--minutes", type=float, metavar="M")
    budget.add_argument("--steps", type=_count, metavar="N")
    budget.add_argument("--episodes", type=_count, metavar="N")
    parser.add_argument("--config", type=Path, metavar="TOML", help="a file of settings")
    _add_settings(parser, f"a setting over that file, as in {TRAINING_EXAMPLE}; may be repeated")
    parser.add_argument("--seed", type=int, metavar="N", help=SEED_HELP)
    parser.add_argument("--resume", action="store_true", help="go on with the run in DIR")
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def _add_preset(parser: ArgumentParser, problem: Problem) -> None:
    # A preset that is named after a part comes with `--part`, so it offers no further choice.
    names = [name for name in problem.policies.presets if name not in problem.solver.parts]
    parser.add_argument("--preset", metavar="NAME", help=_help_if(len(names) > 1, ", ".join(names)))


def _add_optional_files(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="the input (default: the generator)"
    )


def _add_folder(parser: ArgumentParser, text: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=text)


def _add_settings(parser: ArgumentParser, text: str) -> None:
    parser.add_argument("--set", action="append", dest="settings", metavar="NAME=VALUE", help=text)


def _add_generator_settings(parser: ArgumentParser, problem: Problem) -> None:
    example = _generator_example(problem)
    text = f"a setting of the generator, as in {example}; may be repeated"
    _add_settings(parser, _help_if(example is not None, text))


def _generator_example(problem: Problem) -> str | None:
    """Return the problem's own first setting with its default, or None if it has no settings."""
    settings_type = problem.simulator.settings_type
    fields = msgspec.structs.fields(settings_type)
    fields = tuple(field for field in fields if field.name not in EnvSettings.__struct_fields__)
    if not fields:
        return None
    inherited = getattr(settings_type.__base__, "__struct_fields__", ())
    for field in fields:
        if field.name not in inherited and isinstance(field.default, int | float | tuple):
            return f"problem.{field.name}={json.dumps(field.default, separators=(',', ':'))}"
    return "problem.NAME=VALUE"


def _add_input_options(parser: ArgumentParser, problem: Problem) -> None:
    """Add `--rules`, and an option for each field of the reader's options."""
    parser.add_argument("--rules", type=Path, metavar="FILE.py", help="run it, and use its rules")
    group = parser.add_argument_group(f"{problem.name} input")
    options_type = problem.reader.options_type
    hints = get_type_hints(options_type, include_extras=True)
    for name in options_type.__struct_fields__:
        flag = f"--{name.replace('_', '-')}"
        value_type, text = _type_and_help(hints[name])
        if name in WITHOUT_EXAMPLE:
            text = re.sub(", (as in|such as) .*", "", text)
        # An option that is not given is not passed on, so the reader's own default holds.
        if value_type is bool:
            group.add_argument(flag, action="store_true", help=text, default=SUPPRESS)
        else:
            group.add_argument(flag, metavar=VALUE_FORMS.get(name), help=text, default=SUPPRESS)


def _type_and_help(hint: object) -> tuple[object, str]:
    """Return the type in a hint, and the description that `msgspec.Meta` gives it, if any."""
    if get_origin(hint) is not Annotated:
        return hint, ""
    value_type, *notes = get_args(hint)
    descriptions = [note.description for note in notes if getattr(note, "description", None)]
    # In a help text, argparse takes a lone per cent sign for a placeholder.
    return value_type, " ".join(descriptions).replace("%", "%%")


def _rule_names(problem: Problem) -> list[str]:
    names = [*problem.rules.built_in, *(rule.name for rule in problem.rules.standard)]
    if problem.evaluator.reference_name:
        names.append(problem.evaluator.reference_name)
    return names


def _count(text: str) -> int:
    """Return a whole number, which may be written as 2e6 or 2_000_000."""
    try:
        value = float(text)
        if value.is_integer():
            return int(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
