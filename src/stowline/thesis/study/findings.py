"""Set the study's results beside the figures that the thesis reports, section by section."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline import problems
from stowline.core.rng import stream
from stowline.evaluation.statistics import Estimate, mean_of
from stowline.evaluation.text import format_estimate
from stowline.solving.decoding import costs, single_pass
from stowline.thesis import pairs
from stowline.thesis.study import plan
from stowline.thesis.study.folder import Outcome
from stowline.thesis.study.plan import Run

HEURISTICS = ("nn", "nn2", "mr", "mr2")
NOT_RUN = "not run"

# The thesis reports these figures.
SOLVED_BY_ENTROPY = {0: "about 30%", 0.01: "slow to escape", 0.1: "the best", 1: "slower"}
OVERLAP = {"both": "94.8%", "specialist only": "3.5%", "first only": "1.3%", "neither": "0.3%"}
MEAN_TOURS = {"nn": "44.22", "nn2": "44.25", "mr": "43.35", "mr2": "43.35"}
SHORTER_LONGER_EQUAL = {"nn": "0.318 / 0.310 / 0.372", "mr": "0.339 / 0.343 / 0.318"}
ACTION_SHARES = "0.176 / 0.304 / 0.271 / 0.249"


class Row(NamedTuple):
    """One measure, as the thesis gives it and as it came out here."""

    label: str
    thesis: str
    here: str
    episodes: str = ""  # This says how long the run trained, if the measure comes from one.


class Section(NamedTuple):
    """One table of the report."""

    title: str
    rows: list[Row]
    runs: Sequence[Run] = ()  # The report draws the learning curves of these runs.


class Findings:
    """Turns the outcomes of the runs, by name, into the sections of the report."""

    def __init__(self, outcomes: Mapping[str, Outcome], scale: plan.Scale, seed: int):
        self.outcomes = outcomes
        self.scale = scale
        self.seed = seed

    def sections(self) -> list[Section]:
        """Return the sections in the thesis's order, without those that have no run yet."""
        sections = [
            self._entropy(),
            self._second_model(),
            self._larger_mazes(),
            self._heuristics(),
            self._pooling(),
            self._optimality(),
        ]
        sections += [self._sweep(title, runs) for title, runs in plan.SWEEPS.items()]
        return [
            section._replace(runs=[run for run in section.runs if self._has(run)])
            for section in sections
            if any(row.here != NOT_RUN for row in section.rows)
        ]

    def _has(self, *runs: Run) -> bool:
        return all(run.name in self.outcomes for run in runs)

    def _entropy(self) -> Section:
        rows = [
            self._share_row(f"weight {weight}: solved", SOLVED_BY_ENTROPY[weight], run)
            for weight, run in plan.ENTROPY_RUNS.items()
        ]
        return Section("Entropy on 5×5 (section 6.3)", rows, list(plan.ENTROPY_RUNS.values()))

    def _second_model(self) -> Section:
        run = plan.SECOND_MODEL
        rows = [
            self._share_row("first model", "96.2%", plan.FIRST_MODEL),
            self._share_row("second model", "98.3%", run, pairs.SPECIALIST_ALONE),
            self._share_row("both, keeping the better", "99.7%", run),
            self._share_row("first model, trained as long as both", "98.4%", run, pairs.SAME_STEPS),
            self._share_row("chosen by a third model", "proposed", run, pairs.MODE_NAMES["select"]),
        ]
        if self._has(run):
            overlap = self.outcomes[run.name]["test"]["overlap"]
            for cell, thesis in OVERLAP.items():
                rows.append(Row(f"solved by: {cell}", thesis, f"{overlap[cell]:.2%}"))
        return Section("The second model (tables 6.1 to 6.3)", rows, [plan.FIRST_MODEL, run])

    def _larger_mazes(self) -> Section:
        small_batch = plan.MAZE_10_SMALL_BATCH
        large_batch = plan.MAZE_10_LARGE_BATCH
        rows = [
            self._share_row("7×7: solved", "95.7%", plan.MAZE_7),
            self._share_row("10×10, memory 4,096, batch 64: solved", "lower", small_batch),
            self._share_row("10×10, memory 16,384, batch 256: solved", "93.8%", large_batch),
            self._share_row("the same, optimally", "93.0%", large_batch, measure="optimal"),
        ]
        return Section("Larger mazes (section 6.5)", rows, [plan.MAZE_7, small_batch, large_batch])

    def _heuristics(self) -> Section:
        lengths = self._tour_lengths()
        rows = [
            Row(f"{name}: mean tour", thesis, format_estimate(mean_of(lengths[name])))
            for name, thesis in MEAN_TOURS.items()
        ]
        for name, thesis in SHORTER_LONGER_EQUAL.items():
            # Equal tours can differ in their last digits, since their legs add up in another order.
            excess = (lengths[name] - lengths[f"{name}2"]).round(9)
            shares = [np.mean(excess < 0), np.mean(excess > 0), np.mean(excess == 0)]
            label = f"{name} shorter than / longer than / equal to {name}2"
            rows.append(Row(label, thesis, _join_shares(shares)))
        return Section("The heuristics alone (tables 7.1 and 7.2)", rows)

    def _pooling(self) -> Section:
        runs = [plan.NO_POOLING, plan.TWO_HEURISTICS, plan.FOUR_HEURISTICS]
        rule_gap = NOT_RUN
        if self._has(plan.TWO_HEURISTICS):
            rule_gap = format_estimate(self._test_estimate(plan.TWO_HEURISTICS, "mr", "gap"))
        speed_up = NOT_RUN
        if self._has(plan.TWO_HEURISTICS, plan.NO_POOLING):
            speed_up = f"{self._speed(plan.TWO_HEURISTICS) / self._speed(plan.NO_POOLING):.1f}×"
        rows = [
            Row("mr alone: gap, %", "", rule_gap),
            self._gap_row("two heuristics, no pooling", "about mr's", plan.NO_POOLING),
            self._gap_row("two heuristics, pooling", "about mr's", plan.TWO_HEURISTICS),
            self._gap_row("four heuristics, pooling", "clearly better", plan.FOUR_HEURISTICS),
            Row("speed-up from pooling", "about 3×", speed_up),
        ]
        return Section("Pooling and more heuristics (sections 7.3 and 7.4)", rows, runs)

    def _optimality(self) -> Section:
        title = "Four heuristics against the optimum (tables 7.3 and 7.4)"
        if not self._has(plan.FOUR_HEURISTICS):
            return Section(title, [])
        outcome = self.outcomes[plan.FOUR_HEURISTICS.name]
        episodes = self._episodes(plan.FOUR_HEURISTICS)

        def split_row(label: str, thesis: str, key: str) -> Row:
            gap = Estimate(**outcome["test"]["gap_split"][key])
            return Row(label, thesis, format_estimate(gap), episodes)

        shares = [outcome["curve"][f"test/action/{name}"][-1] for name in HEURISTICS]
        rows = [
            split_row("mean minimum gap, %", "2.42", "lowest"),
            split_row("mean gap, %", "4.05", "gap"),
            split_row("mean maximum gap, %", "6.22", "highest"),
            split_row("of the mean gap, the heuristics' ceiling", "unknown", "rules"),
            split_row("of the mean gap, not learned", "unknown", "learning"),
            Row("share of nn / nn2 / mr / mr2", ACTION_SHARES, _join_shares(shares), episodes),
        ]
        return Section(title, rows)

    def _sweep(self, title: str, runs: Sequence[Run]) -> Section:
        method = pairs.SPECIALIST_ALONE if runs[0].is_specialist else "policy"
        rows = [self._share_row(f"{run.name}: solved", "", run, method) for run in runs]
        return Section(title, rows, runs)

    def _share_row(
        self, label: str, thesis: str, run: Run, method: str = "policy", measure: str = "solved"
    ) -> Row:
        if not self._has(run):
            return Row(label, thesis, NOT_RUN)
        mean, low, high = self._test_estimate(run, method, measure)
        return Row(label, thesis, f"{mean:.2%} ({low:.2%} to {high:.2%})", self._episodes(run))

    def _gap_row(self, label: str, thesis: str, run: Run) -> Row:
        label = f"{label}: gap, %"
        if not self._has(run):
            return Row(label, thesis, NOT_RUN)
        gap = self._test_estimate(run, "policy", "gap")
        return Row(label, thesis, format_estimate(gap), self._episodes(run))

    def _test_estimate(self, run: Run, method: str, measure: str) -> Estimate:
        """Return one measure of one method in the run's test."""
        summaries = self.outcomes[run.name]["test"]["methods"]
        [summary] = (summary for summary in summaries if summary["name"] == method)
        return Estimate(**summary[measure])

    def _episodes(self, run: Run) -> str:
        """Return how long the run trained, and say so if that is less than in the thesis."""
        played = self.outcomes[run.name]["curve"]["episodes"][-1]
        if played >= run.episodes:
            return f"{run.episodes:,}"
        return f"shorter: {played:,.0f} of {run.episodes:,}"

    def _speed(self, run: Run) -> float:
        """Return the run's training steps per second."""
        curve = self.outcomes[run.name]["curve"]
        return curve["steps"][-1] / curve["seconds"][-1]

    def _tour_lengths(self) -> dict[str, np.ndarray]:
        """Return the length of each heuristic's tours, on the same generated instances."""
        tsp = problems.get("tsp")
        rules = tsp.rules.built_in
        rng = stream(self.seed, "test")
        instances = tsp.simulator.generate(
            rules["nn"].settings, self.scale.heuristic_instances, rng
        )
        return {
            name: costs(tsp, instances, single_pass(tsp, instances, rules[name], self.seed))
            for name in HEURISTICS
        }


def describe_tests(outcomes: Mapping[str, Outcome]) -> list[tuple[str, str, str]]:
    """Return each run's name, seed and test, which differ if several commands made the runs."""
    rows = []
    for run in plan.list_runs(with_sweeps=True):
        if run.name not in outcomes:
            continue
        test = outcomes[run.name]["test"]
        size = f"{test['instances']:,} instances"
        if run.repeats_test:
            size += f", each played {test['gap_split']['runs']} times"
        rows.append((run.name, str(test["seed"]), size))
    return rows


def _join_shares(shares: Sequence[Any]) -> str:
    return " / ".join(f"{share:.3f}" for share in shares)
