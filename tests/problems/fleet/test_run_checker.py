import re

import numpy as np
import pytest

from stowline.core.errors import Infeasible
from stowline.problems.fleet.check import audit, replay
from stowline.problems.fleet.instance import FleetInstance, Floor


def instance_of(rows, starts, tasks, horizon, blockages=(), turning=False, **rules):
    return FleetInstance(
        "test",
        Floor(tuple(rows.split())),
        np.array(starts),
        np.array(tasks),
        horizon,
        turning,
        blockages=np.array(blockages, int).reshape(-1, 3),
        **rules,
    )


def play(rows, starts, solution, tasks=(0,), **rules):
    return audit(instance_of(rows, starts, tasks, len(solution[0]), **rules), solution)


def arrivals(instance, solution):
    return [time for time, frame in enumerate(replay(instance, solution), 1) if frame.reached[0]]


def test_a_run_with_turning_has_known_figures():
    # Robot 0 reaches cell 2 after two steps and cell 5 after four. Robot 1 never reaches cell 0.
    cost, details = play("... ...", [0, 3], ["FFRFW", "WCRWW"], [2, 0, 5, 0], turning=True)
    assert cost == 5
    assert details == {
        "goals": 2,
        "goals_per_step": 0.4,
        "longest_wait": 5,
        "waiting": 0.4,
        "robots": 2,
        "steps": 5,
    }


def test_frames_stay_as_they_were():
    instance = instance_of(".. ..", [0], [1, 3], 4, turning=True)
    frames = list(replay(instance, ["FRFC"]))
    assert [frame.cells[0] for frame in frames] == [1, 1, 3, 3]
    assert [frame.headings[0] for frame in frames] == [0, 1, 1, 0]
    assert [frame.goals[0] for frame in frames] == [1, 3, 3, 1]
    assert [frame.reached[0] for frame in frames] == [True, False, True, False]


def test_tasks_go_round_the_robots_and_wrap():
    instance = instance_of("... ...", [0, 3], [1, 4, 2], 2)
    first, second = replay(instance, [">>", ">>"])
    assert first.goals.tolist() == [1, 4]
    assert second.goals.tolist() == [2, 1]


def test_a_run_without_goals_costs_all_its_steps():
    assert play("...", [0, 1], ["WWW", "WWW"], [2])[0] == 6


@pytest.mark.parametrize(("letters", "wait"), [(">WWW<>", 4), ("><WWWW", 4), ("WWW><>", 4)])
def test_the_longest_wait_counts_finished_and_open_goals(letters, wait):
    assert play("..", [0], [letters], [1, 0])[1]["longest_wait"] == wait


def test_a_robot_reaches_one_goal_a_step_and_none_before_the_first():
    assert arrivals(instance_of("..", [0], [0, 0, 0, 1], 5), ["WWWW>"]) == [1, 2, 3, 5]
    assert arrivals(instance_of("..", [0], [0, 1], 2), ["><"]) == [2]


def test_a_goal_in_the_same_cell_starts_the_service_time_anew():
    instance = instance_of("..", [0], [1, 1, 0], 5, service_time=2)
    assert arrivals(instance, [">WWW<"]) == [1, 2, 5]
    assert audit(instance, [">WWW<"])[1]["longest_wait"] == 3
    with pytest.raises(Infeasible, match="in step 3, robot 0 acts during its service time"):
        audit(instance, [">WW<W"])


@pytest.mark.parametrize(
    ("rows", "starts", "solution", "reason"),
    [
        (".. ..", [1], [">"], "in step 0, robot 0 leaves the floor from row 0, column 1"),
        (".. ..", [2], ["<"], "leaves the floor from row 1, column 0"),
        (".. ..", [0], ["W^"], "in step 1, robot 0 leaves the floor"),
        (".. ..", [0], ["vv"], "in step 1, robot 0 leaves the floor"),
        (".@", [0], [">"], "runs into the wall at row 0, column 1"),
        (".<", [0], [">"], "against the one-way cell at row 0, column 1"),
        ("<.", [0], [">"], "against the one-way cell at row 0, column 0"),
        (". v", [1], ["^"], "against the one-way cell at row 1, column 0"),
        ("...", [0, 2], [">", "<"], "robot 0 collides with robot 1 at row 0, column 1"),
        ("..", [0, 1], ["WW", "W<"], "in step 1, robot 1 collides with robot 0"),
        ("..", [0, 0], ["W", "W"], "collides"),
        ("..", [0, 1], [">", "<"], "in step 0, robot 0 swaps cells with robot 1"),
        ("..", [0], ["WF"], "in step 1, robot 0 has the letter 'F'"),
        ("..", [0], ["é"], "has the letter 'é'"),
        ("..", [0, 1], ["W"], "the number of robots is 2"),
        ("..", [0, 1], ["W", "WW"], "robot 1 has a string of length 2"),
        ("..", [0], [["W"]], "a list with one string"),
        ("..", [0], "W", "a list with one string"),
    ],
)
def test_a_broken_rule_is_named(rows, starts, solution, reason):
    with pytest.raises(Infeasible, match=re.escape(reason)):
        play(rows, starts, solution)


def test_arrows_are_no_moves_with_turning():
    with pytest.raises(Infeasible, match="none of F R C W"):
        play("..", [0], [">"], turning=True)


def test_a_one_way_cell_may_be_crossed_sideways():
    assert play(".^.", [0], [">>"], [2])[1]["goals"] == 1


def test_robots_may_follow_and_rotate_unless_following_is_off():
    ring = (".. ..", [0, 1, 3, 2], [">", "v", "<", "^"], [1, 3, 2, 0])
    assert play(*ring)[1]["goals"] == 4
    with pytest.raises(Infeasible, match="robot 0 enters row 0, column 1 while robot 1 leaves"):
        play(*ring, following=False)
    play("...", [0, 1], ["W>", ">W"], following=False)


def test_a_blocked_cell_may_be_kept_and_left_but_not_entered():
    blockages = [(1, 2, 3), (1, 1, 4), (0, 9, 12)]
    for letters in (">WW<>", "WWWW>"):
        assert play("..", [0], [letters], blockages=blockages)[1]["blockages"] == 2
    for letters in ("W>WWW", "WWW>W"):
        with pytest.raises(Infeasible, match="enters the blocked cell at row 0, column 1"):
            play("..", [0], [letters], blockages=blockages)


def test_a_delayed_robot_may_not_even_turn():
    instance = instance_of("..", [0], [1], 40, turning=True, delay=0.3)
    letters = "".join("W" if instance.delayed(step)[0] else "R" for step in range(40))
    assert audit(instance, [letters])[1]["delays"] == letters.count("W") > 0
    with pytest.raises(Infeasible, match=f"in step {letters.index('W')}, robot 0 acts although"):
        audit(instance, ["R" * 40])


def test_a_long_run_is_read_in_order():
    assert play("...", [0], [">><<" * 150], [2, 0])[1]["goals"] == 300
