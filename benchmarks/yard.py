"""The yard: train on one log of a terminal, and replay the whole of others.

gateway, hub and mixed come from ConFlowGen, which takes a minute or two for each log. They are kept
in benchmarks/cache. simulated is Stowline's own gateway, of a real terminal's size and fullness.

The training log has the seed 9001, and the test logs have the next ones. Those seeds are for
reporting alone: while you work on Stowline, give another --seed.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import yard_terminals
from common import header, interval, parser, row, train

import stowline
from stowline import problems
from stowline.problems.yard.layout import Housekeeping, PoolRule
from stowline.solving.decoding import single_pass

YARD = problems.get("yard")
REPORTING_SEED = 9001
TERMINALS = (*yard_terminals.TERMINALS, "simulated")
SIMULATED = {"terminal": "gateway", "slots": 8700, "weeks": 7}
RULES = ("risk", "reshuffles", "minmax", "category")
POOLS = (
    PoolRule(("outbound_visit", "discharge_port", "weight_class"), outbound_mode=("vessel",)),
    PoolRule(("line",), cargo=("empty",)),
)
# A log without weights has no weight classes.
POOLS_WITHOUT_WEIGHTS = (
    PoolRule(("outbound_visit", "discharge_port"), outbound_mode=("vessel",)),
    *POOLS[1:],
)
HOUSEKEEPING = Housekeeping(moves_per_hour=10)


def log_of(name, seed, options):
    """Return a terminal's log, with the further columns that are known on arrival."""
    if name == "simulated":
        return stowline.generate("yard", settings={"problem": SIMULATED}, seed=seed)[0]
    path = yard_terminals.log_path(name, seed, options.cache)
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        script = [options.python, yard_terminals.__file__, name, str(seed), "--out", options.cache]
        subprocess.run(script, check=True, stdout=subprocess.DEVNULL)
    features = {"features": ["consignee"]} if yard_terminals.TERMINALS[name].has_consignees else {}
    return stowline.read("yard", path, layout=options.cache / f"{name}.toml", **features)[0]


def replay(agent, logs, num_seeds):
    """Return the checked figures of each log by name, as means over the tie-break seeds."""
    figures = []
    for log in logs:
        answers = (single_pass(YARD, [log], agent, seed)[0] for seed in range(num_seeds))
        results = (YARD.checker.result(log, answer) for answer in answers)
        figures.append([result.details | {"cost": result.cost} for result in results])

    def mean(name):
        return np.array([np.mean([each.get(name, 0) for each in runs]) for runs in figures])

    return {
        "cost": mean("cost") / mean("retrievals"),
        "housekeeping": mean("housekeeping_moves") / mean("retrievals"),
        "mean occupancy": mean("mean_occupancy"),
        "peak occupancy": mean("peak_occupancy"),
    }


def compare(label, logs, policies, num_seeds):
    """Print a row. The rules get the trained policy's forecasts, and weights tuned on its log."""
    shipped, trained = (replay(agent, logs, num_seeds) for agent in policies)
    baselines = YARD.rules.baselines(policies[-1].settings)
    rules = {name: replay(baselines[name], logs, num_seeds) for name in RULES}
    best = min(rules, key=lambda name: rules[name]["cost"].mean())

    def cell(figures):
        moves = figures["housekeeping"].mean()
        return interval(figures["cost"], 3) + (f", and {moves:.3f} ahead" if moves else "")

    occupancy = f"{trained['mean occupancy'].mean():.0%}, {trained['peak occupancy'].max():.0%}"
    saved = interval(100 * (1 - trained["cost"] / rules[best]["cost"]), 1)
    row(label, occupancy, f"{cell(rules[best])} ({best})", cell(shipped), cell(trained), saved)


def with_layout(logs, **changes):
    return [replace(log, layout=msgspec.structs.replace(log.layout, **changes)) for log in logs]


def on_a_terminal(name, options):
    history, *logs = (log_of(name, options.seed + n, options) for n in range(1 + options.logs))
    settings = {"threads": options.threads} if options.threads else {}
    trained = train("yard", source=history, minutes=options.minutes, settings=settings)
    shipped = stowline.Policy.load(YARD.policies.shipped).for_problem(YARD)
    policies = (shipped.agent(YARD), trained.agent(YARD))
    compare(name, logs, policies, options.replays)
    if options.pools:
        has_weights = np.isfinite(history.visits.weight_kg).any()
        pooled = with_layout(logs, pool=POOLS if has_weights else POOLS_WITHOUT_WEIGHTS)
        compare(f"{name}, with pools", pooled, policies, options.replays)
    if options.housekeeping:
        tidied = with_layout(logs, housekeeping=HOUSEKEEPING)
        compare(f"{name}, with housekeeping", tidied, policies, options.replays)


def by_information(seed):
    """Print the shipped policy's saving on small mixed terminals from the simulator."""
    header("Occupancy", "Information", "Policy", "Best rule", "Saved, % (95% interval)")
    for occupancy in (0.5, 0.7, 0.85):
        for information in ("good", "poor", "none"):
            problem = {"terminal": "mixed", "occupancy": occupancy, "information": information}
            comparison = stowline.evaluate(
                "yard", instances=2, settings={"problem": problem}, seed=seed, quiet=True
            )
            rule, cost, saved = comparison.saving
            shares = "{:.0f} ({:.0f} to {:.0f})".format(*(100 * value / cost for value in saved))
            ours = comparison.methods["policy"].cost.mean
            row(f"{occupancy:.0%}", information, f"{ours:.3f}", f"{cost:.3f} {rule}", shares)


def parse_options():
    options = parser(__doc__)
    add = options.add_argument
    add("--terminal", choices=TERMINALS, action="append", help="this one only; may be repeated")
    add("--minutes", type=float, default=5, help="of training for each terminal (default: 5)")
    add("--threads", type=int, help="for training")
    add("--seed", type=int, default=REPORTING_SEED, help="of the training log")
    add("--logs", type=int, default=3, help="the number of test logs (default: 3)")
    add("--replays", type=int, default=2, help="tie-break seeds for each log (default: 2)")
    add("--pools", action="store_true", help="add a row with pools")
    add("--housekeeping", action="store_true", help="add a row with ten moves a crane and hour")
    add("--information", action="store_true", help="instead, vary occupancy and information")
    add("--python", default=sys.executable, help="an interpreter that has conflowgen 3.0.1")
    add("--cache", type=Path, default=yard_terminals.CACHE, metavar="DIR")
    return options.parse_args()


if __name__ == "__main__":
    options = parse_options()
    if options.information:
        sys.exit(by_information(options.seed))
    print("Relocations per retrieval, with an overflow as two. Intervals are over the test logs.")
    header("Terminal", "Mean, peak occupancy", "Best rule", "Shipped", "Trained", "Saved, %")
    for name in options.terminal or TERMINALS:
        on_a_terminal(name, options)
