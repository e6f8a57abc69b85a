import functools
import math

import numpy as np
import pytest
from samples import LEE

import stowline
from stowline import Bay, InputError, problems
from stowline.core.errors import Infeasible
from stowline.problems.relocation import encoding
from stowline.problems.relocation.kernels.expansion import lower_bound

RELOCATION = problems.get("relocation")


def solve(source, **arguments):
    return stowline.solve("relocation", source, **arguments)


def random_bay(seed, ties=False):
    rng = np.random.default_rng(seed)
    labels = rng.integers(5, size=9) if ties else 10 * rng.permutation(9)
    return Bay(labels.reshape(3, 3).tolist() + [[]] * (seed % 4 == 0), 3 + seed % 3)


def replaced(stacks, index, stack):
    return (*stacks[:index], stack, *stacks[index + 1 :])


def optimum(bay):
    """Return the fewest relocations, by trying every plan."""

    @functools.cache
    def least(state, origin=None):
        due = min((label for stack in state for label in stack), default=None)
        best = 0 if due is None else math.inf
        for index, stack in enumerate(state):
            if due not in stack or origin not in (None, index):
                continue
            lifted = replaced(state, index, stack[:-1])
            if stack[-1] == due:
                best = min(best, least(lifted))
                continue
            for target, other in enumerate(state):
                if target != index and len(other) < bay.limit:
                    moved = replaced(lifted, target, (*other, stack[-1]))
                    best = min(best, 1 + least(moved, index))
        return best

    return least(bay.stacks)


@pytest.mark.parametrize("ties", [False, True])
def test_the_beam_proves_only_true_optima_and_only_true_dead_ends(ties):
    outcomes = set()
    for bay in (random_bay(seed, ties) for seed in range(60)):
        best = optimum(bay)
        result = solve(bay, width=200)
        assert result.feasible == solve(bay, time_limit=0).feasible == (best < math.inf)
        if result.feasible:
            [cells], [sizes] = encoding.encode([bay])
            assert lower_bound(cells, sizes) <= best <= result.cost
            assert (result.optimal or ties) and (result.cost == best or not result.optimal)
        else:
            assert "cannot be emptied under a height limit" in result.reason
        outcomes.add(result.feasible)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("rule", "target"), [("lowest", 2), ("reshuffle-index", 3), ("minmax", 4)])
def test_the_simple_rules(rule, target):
    assert solve([[1, 5], [2], [9, 8, 7], [10, 6], [4, 3]], rule=rule).solution[0] == [1, target]


def test_look_ahead_the_policy_and_the_beam_each_gain():
    comparison = stowline.evaluate(
        "relocation", instances=40, width=10, settings={"problem": {"crane_share": 0}}
    )
    costs = {name: method.cost.mean for name, method in comparison.methods.items()}
    assert costs["policy + beam"] < costs["policy"] < costs["minmax"] < costs["reshuffle-index"]
    assert costs["look-ahead + beam"] < costs["look-ahead"] < costs["minmax"]


def test_crane_seconds_by_hand(write):
    # Five lifts; rows 1 + 1 + 1, 1 + 1, 2 + 2, 2 + 2 or so; two changes of bay.
    result = solve(write("y.txt", LEE), rule="minmax")
    assert result.solution == [[2, 3], [3, 2]]
    rows = (1 + 1 + 1) + (1 + 1) + (2 + 1 + 1 + 2) + (1 + 1)
    assert result.cost == pytest.approx(6 * 30 + 1.2 * rows + 2 * 43.5)


@pytest.mark.parametrize("seed", range(6))
def test_a_yard_with_a_full_bay_and_equal_labels_is_searched_bay_by_bay(seed):
    rng = np.random.default_rng(seed)
    labels = iter((rng.permutation(34) // (1 + seed % 2)).tolist())
    places = [(bay, row) for row in (1, 2, 3, 4) for bay in (1, 2, 3)]
    heights = {1: 4, 2: 2, 3: 2}
    yard = Bay([[next(labels) for _ in range(heights[bay])] for bay, _ in places], 4, places)
    plain = solve(yard, rule="minmax")
    searched = solve(yard, width=30)
    assert any(places[a - 1][0] != places[b - 1][0] for a, b in plain.solution)
    assert searched.cost <= plain.cost + 1e-6 and not searched.optimal


def test_tables_and_exports(cli, write, tmp_path):
    text = "Stack;Tier;Order\nB;1;30\nA;2;20\nA;1;10\n"
    for name in ("m.csv", "m.txt"):
        done = cli(
            "solve",
            "relocation",
            write("b.csv", text),
            "--json",
            "--out",
            tmp_path / name,
            "--plot",
            tmp_path / "p.png",
        )
    assert (done.lines[0]["solution"], done.lines[0]["details"]) == (
        [[2, 1]],
        {"stacks": ["B", "A"]},
    )
    assert "b,1,relocate,20,A,B\nb,2,retrieve,10,A,\n" in (tmp_path / "m.csv").read_text()
    assert (
        "Move 1: 20 from A to B" in (drawn := (tmp_path / "m.txt").read_text()) and "[20]" in drawn
    )
    gap = write("g.csv", "stack,tier,order\n1,1,1\n1,2,3\n3,1,2\n")
    assert solve(gap).solution == [[1, 2]]
    assert solve(write("n.csv", "stack,tier,order\n11,1,1\n11,2,3\n12,1,2\n"), stacks=2).cost == 2
    assert solve(write("e.csv", "stack,tier,order\nA,1,1\nA,2,3\nB,,\n")).cost == 1
    assert solve(write("c.dat", "2 3\n2 1 3\n1 2\n")).cost == 2
    assert solve(write("c.dat", "2 3\n2 1 3\n1 2\n"), stacks=3).cost == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("2 3\n2 1 3\n", {}, "line 1: this promises 2 stacks"),
        ("2 4\n2 1 3\n1 2\n", {}, "line 1: this promises 4 containers"),
        ("2 3\n3 1 3\n1 2\n", {}, "line 2: the stack's height"),
        ("2 3\n2 1 x\n1 2\n", {}, "line 2: 'x' is not a number"),
        ("2 3\n2 1 3\n1 2\n", {"max_tiers": 1}, "stack 1 is 2 high"),
        ("1000000000 3\n", {}, "the limits are"),
        (LEE.replace("T 2", "T 1000000000"), {}, "the limits are"),
        (LEE.replace("\n2 1", "\n1 2"), {}, "line 4: bay 1, row 2"),
        ("stack,tier,order\n11,1,1\n12,1,2\n", {}, "Are the others empty"),
        ("stack,tier,order\n1,2,1\n", {}, "line 2: tier 2 of stack 1 has nothing under it"),
        ("stack,tier,order\n1,1,1\n1,1,2\n", {}, "line 3: .* listed twice"),
    ],
)
def test_bad_input_names_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        solve(write("a.txt", text), **options)


@pytest.mark.parametrize("moves", [[], [[2, 1]], [[1, 1]], [[1, 2]], [[1, 4]], [[1, 3], [1, 3]]])
def test_the_checker_refuses(moves):
    with pytest.raises(Infeasible):
        RELOCATION.checker.cost(Bay([[1, 4], [3, 2], []], 2), moves)
