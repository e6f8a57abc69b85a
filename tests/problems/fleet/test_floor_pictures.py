"""The heat map, the arrows and the animation's data, on runs that are worked out by hand."""

import base64
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from stowline.problems.fleet import animation, plot
from stowline.problems.fleet.instance import FleetInstance, Floor

# The first robot reaches cell 1 and then cell 4. The second never leaves its corner.
RUN = FleetInstance("run", Floor(("...", "E.S")), np.array([0, 5]), np.array([1, 0, 4, 0]), 4)
SOLUTION = ["FRFW", "WCWW"]


def test_the_heat_map_counts_waits_and_turns():
    shares, cells = plot.waiting_shares(RUN, SOLUTION)
    assert shares.tolist() == [[0, 0.25, 0], [0, 0.25, 1]]
    assert cells.tolist() == [4, 5]


def test_an_arrow_points_the_cheaper_way():
    costs = np.full((2, 2, 4), np.inf)
    costs[0, 0, 0] = 1  # Going east along the top costs a third of coming back.
    costs[0, 1, 2] = 3
    costs[1, 0, 3] = 2  # The left column is a one-way lane to the north.
    costs[0, 1, 1] = 5  # Both ways of the right column cost the same.
    costs[1, 1, 3] = 5
    east, south = plot.preferred_directions(costs)
    assert east == pytest.approx(np.array([[0.5, 0.5], [0, 0]]))
    assert south.tolist() == [[-1, 0], [-1, 0]]


def test_only_the_middle_of_a_large_floor_gets_arrows():
    axes = Figure().add_subplot()
    costs = np.ones((2, 100, 4))
    costs[..., 2] = 2
    plot.draw_directions(axes, Floor(("." * 100,) * 2), costs)
    assert axes.get_xlabel() == "Only rows 0 to 1 and columns 18 to 81 are shown."


@pytest.mark.parametrize(("solution", "places"), [(None, [0, 0]), (SOLUTION, [1, 1])])
def test_the_plot_shows_where_the_robots_end(solution, places):
    axes = Figure().add_subplot()
    plot.plot(axes, RUN, solution)
    assert axes.collections[-1].get_offsets().tolist() == [places, [2, 1]]


def test_the_animation_holds_four_bits_for_each_robot_and_step():
    assert base64.b64decode(animation.animation(RUN, SOLUTION).actions).hex() == "86459666"


def test_the_animation_without_turning_holds_the_directions():
    run = replace(RUN, starts=np.array([0]), tasks=np.array([4]), horizon=3, turning=False)
    assert base64.b64decode(animation.animation(run, ["v>^"]).actions).hex() == "1830"


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROBOT_STEPS", 5), ("MAX_BLOCKAGES", 1)])
def test_a_long_animation_is_cut_short(monkeypatch, limit, value):
    monkeypatch.setattr(animation, limit, value)
    run = replace(RUN, blockages=np.array([[2, 2, 4], [3, 0, 9]]))
    shown = animation.animation(run, SOLUTION)
    assert (shown.steps, shown.blockages) == (2, [[3, 0, 9]])
    assert base64.b64decode(shown.actions).hex() == "8645"
