"""A live fleet, whose robots do not always do as they are told."""

import csv

import numpy as np
import pytest

import stowline
from stowline import InputError, LiveFleet
from stowline.cli.main import main

ROWS = ["........", ".@@..@..", "........", "..@.>>..", "........", "...@...."]
FREE = np.array([(row, column) for row, column in np.ndindex(6, 8) if ROWS[row][column] != "@"])
STEPS = {">": (0, 1), "v": (1, 0), "<": (0, -1), "^": (-1, 0), "W": (0, 0)}


def act(positions, headings, actions):
    """Return where each robot's letter takes it, and which way it then faces."""
    turns = np.array([{"R": 1, "C": -1}.get(letter, 0) for letter in actions])
    letters = [
        ">v<^"[way] if each == "F" else each for each, way in zip(actions, headings, strict=True)
    ]
    return positions + [STEPS.get(letter, (0, 0)) for letter in letters], (headings + turns) % 4


@pytest.mark.parametrize("effort", [{"step_ms": 0}, {"iterations": 400}], ids=str)
@pytest.mark.parametrize("following", [False, True])
@pytest.mark.parametrize("turning", [False, True])
def test_failed_moves_and_blocked_cells_lead_to_no_collision(turning, following, effort):
    rng = np.random.default_rng(0)
    fleet = LiveFleet(ROWS, 12, rule="lanes", turning=turning, following=following, **effort)
    positions = rng.permutation(FREE)[:12]
    goals = rng.choice(FREE, 12)
    headings = rng.integers(4, size=12)
    num_reached = np.zeros(12)
    for tick in range(400):
        if tick % 10 == 0:
            blocked = rng.choice(FREE, 2)
        busy = rng.random(12) < 0.05
        moves = fleet.step(positions, goals, headings, busy=busy, blocked=blocked)
        targets, new_headings = act(positions, headings, moves.actions)
        assert (targets == moves.positions).all()
        assert moves.headings == "".join("ESWN"[way] for way in new_headings if turning)
        assert all(moves.actions[robot] == "W" for robot in np.flatnonzero(busy))
        assert following or (moves.after == -1).all()

        fails = rng.random(12) < 0.2
        for _ in range(12):
            fails |= (moves.after >= 0) & fails[moves.after]
        targets[fails] = positions[fails]
        entered = {tuple(cell) for cell in targets[(targets != positions).any(axis=1)]}
        assert not entered & set(map(tuple, blocked))
        assert len(set(map(tuple, targets))) == 12
        assert all(ROWS[row][column] != "@" for row, column in targets)
        positions = targets
        headings = np.where(fails, headings, new_headings)
        has_arrived = (positions == goals).all(axis=1)
        num_reached += has_arrived
        goals[has_arrived] = rng.choice(FREE, has_arrived.sum())
    assert num_reached.min() >= 3


@pytest.mark.parametrize("effort", [{"step_ms": 0}, {"iterations": 200}], ids=str)
def test_an_idle_robot_makes_way_and_otherwise_stays(effort):
    fleet = LiveFleet(["....", "@@.@"], 2, turning=False, **effort)
    positions = [(0, 0), (0, 2)]
    for _ in range(12):
        moves = fleet.step(positions, [(0, 3), None])
        positions = moves.positions
    assert positions.tolist() == [[0, 3], [1, 2]]
    assert moves.actions == "WW"


def test_robots_may_be_carried_elsewhere_join_and_leave():
    fleet = LiveFleet(["....."], 1, iterations=100)
    assert fleet.step([(0, 0)], [(0, 4)], "E").actions == "F"
    assert fleet.step([(0, 3)], [(0, 4)], ["n"]).actions == "R"
    assert fleet.step([(0, 3), (0, 1)], [(0, 4), (0, 0)], "EW").actions == "FF"
    assert fleet.step([(0, 4)], [None], "E").actions == "W"


def test_a_robot_that_is_parked_behind_a_one_way_cell_stays_until_it_has_a_goal():
    fleet = LiveFleet([".>...", "@@..."], 1, turning=False)
    assert fleet.step([(0, 0)], [None]).actions == "W"
    assert fleet.step([(0, 0)], [(1, 4)]).actions == ">"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 0), (0, 0)], [None, None], "EE"), "robots 0 and 1 are both at row 0, column 0"),
        (([(1, 1)], [None], "E"), r"positions\[0\]: row 1, column 1 .* is a wall"),
        (([(0, 0)], [(0, 7)], "E"), r"goals\[0\]: .* is a wall or a closed cell"),
        (([(0, 0)], [(-1, 0)], "E"), "off the floor"),
        (([(0, 0.5)], [None], "E"), "pairs of whole numbers"),
        (([(0, 0)], [None, None], "E"), "goals has 2 entries"),
        (([(0, 0)], [None]), "need headings"),
        (([(0, 0)], [None], "Q"), "need headings"),
        (([(0, 0)], [None], np.array(1)), "need headings"),
        (([(0, 0), (0, 1)], [None, None], {"E", "W"}), "need headings"),
        (({(0, 0), (0, 1)}, [None, None], "EE"), "which a set lacks"),
        (([(0, 0), (0, 1)], {(0, 2), (0, 3)}, "EE"), "which a set lacks"),
        (([], [], ""), "from 1 to"),
    ],
)
def test_an_impossible_tick_is_refused_and_changes_nothing(arguments, message):
    fleet = LiveFleet(ROWS, 2, rule="pibt", closed=[(0, 7)], step_ms=0)
    with pytest.raises(InputError, match=message):
        fleet.step(*arguments)
    assert fleet.step([(0, 0)], [(0, 3)], "E").actions == "F"


@pytest.mark.parametrize("container", [list, set, frozenset])
def test_blocked_cells_may_come_in_any_order(container):
    fleet = LiveFleet(["..."], 1, turning=False, step_ms=0)
    assert fleet.step([(0, 0)], [(0, 2)], blocked=container([(0, 1)])).actions == "W"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_floor_of_one_cell_has_no_edges_to_price():
    fleet = LiveFleet(["."], 1, rule="traffic")
    assert np.isinf(fleet.edge_costs).all()
    assert fleet.step([(0, 0)], [None], "E").actions == "W"


def test_an_unreachable_goal_is_refused():
    with pytest.raises(InputError, match=r"goals\[0\]: .* is unreachable"):
        LiveFleet(["...@."], 1, turning=False).step([(0, 0)], [(0, 4)])


def test_the_edge_costs_are_exported_as_the_command_line_writes_them(tmp_path):
    floor = tmp_path / "floor.txt"
    floor.write_text("\n".join(ROWS))
    fleet = LiveFleet(floor, 10)
    fleet.save_edge_costs(tmp_path / "live.csv")
    out = tmp_path / "floor.costs.csv"
    assert main(["solve", "fleet", str(floor), "--robots=10", "--horizon=1", f"--out={out}"]) == 0
    assert out.read_text() == (tmp_path / "live.csv").read_text()
    rows = {(int(row["row"]), int(row["column"])): row for row in csv.DictReader(out.open())}
    assert len(rows) == len(FREE)
    assert rows[3, 4]["west"] == ""
    assert float(rows[3, 4]["east"]) == pytest.approx(fleet.edge_costs[3, 4, 0], rel=1e-4)
    solved = stowline.solve("fleet", floor, robots=10, horizon=1)
    np.testing.assert_array_equal(solved.prices, fleet.edge_costs)
