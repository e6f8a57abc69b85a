import numpy as np
import pytest

from stowline.core.errors import InputError
from stowline.problems.fleet import tasks
from stowline.problems.fleet.connectivity import main_part
from stowline.problems.fleet.generator import KINDS, MIN_DENSITY, generate
from stowline.problems.fleet.instance import FleetInstance, FleetSettings, Floor
from stowline.problems.fleet.validation import validate


def rng():
    return np.random.default_rng(0)


def goals_of(rows, num_robots=4, horizon=200):
    """Return the drawn goals with a column for each robot."""
    floor = Floor(tuple(rows.split()))
    return tasks.draw_tasks(floor, num_robots, horizon, rng()).reshape(-1, num_robots)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [8, 9, None])
def test_floors_are_connected_and_valid(kind, size):
    _, most = KINDS[kind].densities
    for instance in generate(FleetSettings(floor=kind, size=size, horizon=50), 8, rng()):
        validate(instance)
        num_free = np.count_nonzero(instance.floor.letters != "@")
        assert len(main_part(instance.floor)) == num_free
        assert MIN_DENSITY * num_free - 1 <= instance.num_robots <= most * num_free + 1
        assert (size or 24) <= instance.floor.width <= (size or 40)
        assert ({"E", "S"} <= set(instance.floor.letters)) == (kind == "warehouse")


def test_the_mix_has_every_kind_and_follows_from_the_seed():
    first, second = (generate(FleetSettings(size=12, horizon=9), 40, rng()) for _ in range(2))
    assert {instance.name.split("-")[0] for instance in first} == set(KINDS)
    assert {instance.turning for instance in first} == {True, False}
    assert [one.fingerprint() for one in first] == [other.fingerprint() for other in second]


def test_the_settings_reach_the_instance():
    settings = FleetSettings(horizon=30, robots=7, turning=False, service_time=2, delay=0.1)
    [instance] = generate(settings, 1, rng())
    assert (instance.horizon, instance.num_robots, instance.turning) == (30, 7, False)
    assert (instance.service_time, instance.delay, len(instance.blockages)) == (2, 0.1, 0)


def test_a_floor_grows_for_its_robots_unless_its_size_is_given():
    [instance] = generate(FleetSettings(floor="maze", robots=1500, horizon=5), 1, rng())
    assert instance.num_robots == 1500
    with pytest.raises(InputError, match="100 robots do not fit"):
        generate(FleetSettings(size=8, robots=100), 1, rng())


@pytest.mark.parametrize(
    ("rows", "cells"),
    [
        ("...@.", {0, 1, 2}),
        (".>...", {2, 3, 4}),
        ("..", {0, 1}),
        ("E.E.E", {0, 2, 4}),
        ("S..S", {0, 3}),
        ("E...", {0, 1, 2, 3}),
        ("E.S@S", {0, 2}),
    ],
)
def test_goals_lie_where_a_user_expects_and_never_repeat(rows, cells):
    goals = goals_of(rows)
    assert set(goals.ravel()) == cells
    assert (goals[1:] != goals[:-1]).all()


def test_robots_alternate_between_stations_and_shelves():
    is_station = goals_of("EE..SSS", num_robots=5) < 2
    assert is_station[0].tolist() == [True, False, True, False, True]
    assert (is_station != np.roll(is_station, 1, axis=0)).all()


@pytest.mark.parametrize("rows", ["..... .....", "EE..SSS"])
def test_a_longer_run_begins_with_the_same_goals_and_has_enough(rows):
    short = goals_of(rows, horizon=20)
    long = goals_of(rows, horizon=2000)
    assert (long[: len(short)] == short).all()
    row, column = np.divmod(long, len(rows.split()[0]))
    steps = abs(np.diff(row, axis=0)) + abs(np.diff(column, axis=0))
    assert steps.sum(axis=0).min() > 2000


def test_drawn_tasks_and_blockages_have_a_cap(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_DRAWN_TASKS", 100)
    assert goals_of("....", horizon=10**6).size == 96
    with pytest.raises(InputError, match="lower the blocked share"):
        tasks.draw_blockages(Floor(("." * 1000,)), 0.5, 10**6, rng())


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_about_the_given_share_is_blocked_from_the_first_step(share):
    floor = Floor(("." * 80 + "@",) * 80)
    blockages = tasks.draw_blockages(floor, share, 400, rng())
    instance = FleetInstance("test", floor, np.array([0]), np.array([1]), blockages=blockages)
    validate(instance)
    for step in (0, 200, 399):
        assert len(set(instance.blocked(step))) / 6400 == pytest.approx(share, rel=0.15)


@pytest.mark.parametrize("num_robots", [1, 3, 40])
def test_another_number_of_robots_keeps_the_rules_and_the_order_of_goals(num_robots):
    settings = FleetSettings(floor="warehouse", size=16, robots=9, delay=0.1, blocked=0.02)
    [instance] = generate(settings, 1, rng())
    resized = tasks.with_robots(instance, num_robots, seed=1)
    validate(resized)
    assert (resized.num_robots, resized.delay, resized.floor) == (num_robots, 0.1, instance.floor)
    assert resized.blockages is instance.blockages
    letters = resized.floor.letters[resized.tasks].reshape(-1, num_robots)
    assert (letters[1:] != letters[:-1]).all()


def test_new_robots_start_where_the_tasks_are():
    instance = FleetInstance("test", Floor(("...@.....",)), np.array([0]), np.array([1, 2]))
    assert sorted(tasks.with_robots(instance, 3, seed=0).starts) == [0, 1, 2]
