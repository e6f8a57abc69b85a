"""Our figures beside the thesis's, section by section."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline import problems
from stowline.core.rng import stream
from stowline.evaluation.statistics import Estimate, mean_of
from stowline.evaluation.text import format_estimate
from stowline.solving.decoding import costs, single_pass
from stowline.thesis import pairs
from stowline.thesis.study import plan
from stowline.thesis.study.plan import Run
from stowline.thesis.study.running import Outcome

MAZE_CURVES = {
    "test/reward": "test reward",
    "test/optimal": "share solved optimally",
    "test/confidence": "probability of the chosen action",
}
TSP_CURVES = {
    "test/reward": "test reward",
    "test/as_good_as_rules": "share as good as every heuristic",
    "test/better_than_rules": "share better than every heuristic",
}

Row = tuple[str, str, str, str]


class Section(NamedTuple):
    title: str
    rows: list[Row]
    runs: Sequence[Run] = ()  # whose curves to draw


class Findings:
    def __init__(self, outcomes: Mapping[str, Outcome], scale: plan.Scale, seed: int):
        self.outcomes, self.scale, self.seed = outcomes, scale, seed

    def sections(self) -> Iterator[Section]:
        entropies = list(plan.ENTROPIES.values())
        said = ("about 30%", "slow to escape", "the best", "slower")
        rows = [
            self._solved(run, it, f"weight {w}: solved")
            for (w, run), it in zip(plan.ENTROPIES.items(), said, strict=True)
        ]
        yield Section("Entropy on 5×5 (section 6.3)", rows, entropies)
        yield Section(
            "The second model (tables 6.1 to 6.3)",
            self._second_model(),
            [plan.FIRST_MODEL, plan.SECOND_MODEL],
        )
        rows = [
            self._solved(plan.SEVEN, "95.7%", "7×7: solved"),
            self._solved(plan.TEN_SMALL, "lower", "10×10, memory 4,096, batch 64: solved"),
            self._solved(plan.TEN_LARGE, "93.8%", "10×10, memory 16,384, batch 256: solved"),
            self._solved(plan.TEN_LARGE, "93.0%", "the same, optimally", measure="optimal"),
        ]
        yield Section(
            "Larger mazes (section 6.5)", rows, [plan.SEVEN, plan.TEN_SMALL, plan.TEN_LARGE]
        )
        yield Section("The heuristics alone (tables 7.1 and 7.2)", self._heuristics())
        yield Section(
            "Pooling and more heuristics (sections 7.3 and 7.4)",
            self._variants(),
            [plan.UNPOOLED, plan.TWO, plan.FOUR],
        )
        yield Section(
            "Four heuristics against the optimum (tables 7.3 and 7.4)", self._optimality()
        )
        for title, runs in plan.SWEEPS.items():
            if runs[0].name in self.outcomes:
                method = pairs.SPECIALIST_ALONE if runs[0].second else "policy"
                yield Section(
                    title,
                    [self._solved(run, "", f"{run.name}: solved", method) for run in runs],
                    runs,
                )

    def _length(self, run: Run) -> str:
        done = self.outcomes[run.name]["curve"]["episodes"][-1]
        return (
            f"{run.episodes:,}"
            if done >= run.episodes
            else f"shorter: {done:,.0f} of {run.episodes:,}"
        )

    def _method(self, run: Run, name: str = "policy") -> dict[str, Any]:
        return next(it for it in self.outcomes[run.name]["test"]["methods"] if it["name"] == name)

    def _solved(
        self, run: Run, thesis: str, label: str, method: str = "policy", measure: str = "solved"
    ) -> Row:
        mean, low, high = self._method(run, method)[measure].values()
        return label, thesis, f"{mean:.2%} ({low:.2%} to {high:.2%})", self._length(run)

    def _second_model(self) -> list[Row]:
        run = plan.SECOND_MODEL
        cells = self.outcomes[run.name]["test"]["overlap"]
        table = {
            "both": "94.8%",
            "specialist only": "3.5%",
            "first only": "1.3%",
            "neither": "0.3%",
        }
        return [
            self._solved(plan.FIRST_MODEL, "96.2%", "first model"),
            self._solved(run, "98.3%", "second model", pairs.SPECIALIST_ALONE),
            self._solved(run, "99.7%", "both, keeping the better"),
            self._solved(run, "98.4%", "first model, trained as long as both", pairs.SAME_STEPS),
            self._solved(run, "proposed", "chosen by a third model", pairs.MODE_NAMES["select"]),
            *(
                (f"solved by: {name}", thesis, f"{cells[name]:.2%}", "")
                for name, thesis in table.items()
            ),
        ]

    def _heuristics(self) -> list[Row]:
        tsp = problems.get("tsp")
        settings = tsp.rules.built_in["nn"].settings
        instances = tsp.simulator.generate(
            settings, self.scale.heuristic_instances, stream(self.seed, "test")
        )
        means = {"nn": "44.22", "nn2": "44.25", "mr": "43.35", "mr2": "43.35"}
        tours = {
            name: costs(
                tsp, instances, single_pass(tsp, instances, tsp.rules.built_in[name], self.seed)
            )
            for name in means
        }
        rows = [
            (f"{name}: mean tour", it, format_estimate(mean_of(tours[name])), "")
            for name, it in means.items()
        ]
        for name, thesis in (("nn", "0.318 / 0.310 / 0.372"), ("mr", "0.339 / 0.343 / 0.318")):
            order = np.sign((tours[name] - tours[f"{name}2"]).round(9))
            shares = " / ".join(f"{np.mean(order == sign):.3f}" for sign in (-1, 1, 0))
            rows.append(
                (f"{name} shorter than / longer than / equal to {name}2", thesis, shares, "")
            )
        return rows

    def _variants(self) -> list[Row]:
        def gap(run: Run, label: str, thesis: str, method: str = "policy") -> Row:
            here = format_estimate(Estimate(**self._method(run, method)["gap"]))
            return f"{label}: gap, %", thesis, here, self._length(run) if method == "policy" else ""

        curves = [self.outcomes[run.name]["curve"] for run in (plan.TWO, plan.UNPOOLED)]
        pooled, unpooled = (curve["steps"][-1] / curve["seconds"][-1] for curve in curves)
        return [
            gap(plan.TWO, "mr alone", "", "mr"),
            gap(plan.UNPOOLED, "two heuristics, no pooling", "about mr's"),
            gap(plan.TWO, "two heuristics, pooling", "about mr's"),
            gap(plan.FOUR, "four heuristics, pooling", "clearly better"),
            ("speed-up from pooling", "about 3×", f"{pooled / unpooled:.1f}×", ""),
        ]

    def _optimality(self) -> list[Row]:
        outcome, length = self.outcomes[plan.FOUR.name], self._length(plan.FOUR)
        split = outcome["test"]["gap_split"]
        gaps = (
            ("mean minimum gap, %", "2.42", "lowest"),
            ("mean gap, %", "4.05", "gap"),
            ("mean maximum gap, %", "6.22", "highest"),
            ("of the mean gap, the heuristics' ceiling", "unknown", "rules"),
            ("of the mean gap, not learned", "unknown", "learning"),
        )
        rows = [
            (label, thesis, format_estimate(Estimate(**split[key])), length)
            for label, thesis, key in gaps
        ]
        shares = " / ".join(
            f"{outcome['curve'][f'test/action/{it}'][-1]:.3f}" for it in ("nn", "nn2", "mr", "mr2")
        )
        return [
            *rows,
            ("share of nn / nn2 / mr / mr2", "0.176 / 0.304 / 0.271 / 0.249", shares, length),
        ]
