"""The planner, against the independent checker, known answers and Dijkstra's algorithm."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array
from threadpoolctl import threadpool_limits

import stowline
from stowline import FleetInstance, Floor, problems
from stowline.problems.fleet import controller, routes, tasks
from stowline.problems.fleet.check import replay
from stowline.problems.fleet.connectivity import leads_to, main_part, parts, reached_from
from stowline.problems.fleet.demand import expected_demand
from stowline.problems.fleet.graph import floor_graph
from stowline.problems.fleet.instance import FleetSettings
from stowline.problems.fleet.kernels import records, shortest_paths
from stowline.problems.fleet.simulation import simulate
from stowline.problems.fleet.traffic import TrafficAssignment
from stowline.training import folder

FLEET = problems.get("fleet")
EFFORTS = [{"step_ms": 0}, {"iterations": 300}]
ROOM = Floor(("....@@@@", "....@..@", ".......@", "....@@@@"))


def instance_on(rows, starts, goals, horizon, **rules):
    floor = Floor(tuple(rows))
    starts, goals = (np.array(places) @ (floor.width, 1) for places in (starts, goals))
    return FleetInstance("test", floor, starts, goals, horizon, **rules)


def random_floor(rng, size):
    """Return a floor with walls, dead ends and one-way cells."""
    letters = rng.choice(list(".@>v<^"), (size, size), p=[0.7, 0.18, 0.03, 0.03, 0.03, 0.03])
    letters[:2, :2] = "."
    return Floor(tuple(map("".join, letters)))


@pytest.mark.parametrize(
    ("row", "reached", "leading", "num_parts"),
    [
        ("..@", [0, 1], [0, 1], 1),
        (".>.", [0, 1, 2], [0], 3),
        (".<.", [0], [0, 1, 2], 3),
        (".@..", [0], [0], 2),
    ],
)
def test_walls_and_arrows_divide_a_floor(row, reached, leading, num_parts):
    floor = Floor((row,))
    assert np.flatnonzero(reached_from(floor, 0)).tolist() == reached
    assert np.flatnonzero(leads_to(floor, 0)).tolist() == leading
    assert len(set(parts(floor).tolist()) - {-1}) == num_parts


def random_instance(seed):
    rng = np.random.default_rng(seed)
    floor = random_floor(rng, int(rng.integers(3, 12)))
    cells = main_part(floor)
    num_robots = max(1, int(rng.random() * len(cells)))
    return FleetInstance(
        "random",
        floor,
        tasks.draw_starts(floor, num_robots, rng),
        rng.choice(cells, 3 * num_robots + 1),  # Some goals come twice in a row.
        horizon=60,
        turning=bool(rng.integers(2)),
        following=bool(rng.integers(2)),
        service_time=int(rng.choice([0, 0, 1, 4])),
        delay=rng.choice([0, 0.1, 0.5]),
        blockages=tasks.draw_blockages(floor, rng.choice([0, 0.1]), 60, rng),
        seed=seed,
    )


def generated(kind, count=1, **settings):
    problem = {"floor": kind, "size": 20, "horizon": 300, **settings}
    return stowline.generate("fleet", instances=count, settings={"problem": problem})


@pytest.fixture
def few_hubs(monkeypatch):
    monkeypatch.setattr(routes, "MAX_TABLE_ENTRIES", 3000)


@pytest.mark.parametrize("effort", [*EFFORTS, {"iterations": 3000}], ids=str)
def test_no_mixture_of_rules_and_disturbances_leads_to_a_collision(effort):
    for seed in range(150):
        result = stowline.solve("fleet", random_instance(seed), rule="lanes", **effort)
        assert result.feasible, (seed, result.reason)


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
def test_hubs_lead_to_no_collision_either(effort, few_hubs):
    for seed in range(60):
        result = stowline.solve("fleet", random_instance(seed), rule="lanes", **effort)
        assert result.feasible, (seed, result.reason)


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
@pytest.mark.parametrize(
    ("rules", "letters"),
    [
        ({"turning": False}, ">>v^<<"),
        ({"turning": True}, "FFRFRRFCFF"),
        ({"turning": False, "service_time": 2}, ">>vWW^<<"),
    ],
)
def test_a_lone_robot_takes_the_shortest_way(rules, letters, effort):
    instance = instance_on(["...", "@@."], [(0, 0)], [(1, 2), (0, 0)], len(letters), **rules)
    result = stowline.solve("fleet", instance, rule="pibt", **effort)
    assert result.solution[0].replace("CC", "RR") == letters
    assert result.details["goals"] == 2


def cheapest_costs(graph, costs, goal):
    """Return Dijkstra's cost from every state to a cell."""
    states, actions = np.nonzero(costs[:, :4] < records.FORBIDDEN)
    shape = (len(costs),) * 2
    backward = csr_array(
        (costs[states, actions], (graph.successors[states, actions], states)), shape
    )
    targets = np.flatnonzero(np.arange(len(costs)) >> graph.heading_bits == goal)
    return csgraph.dijkstra(backward, indices=targets, min_only=True)


def priced_at_random(turning):
    rng = np.random.default_rng(3)
    floor = random_floor(rng, 9)
    graph = floor_graph(floor, int(main_part(floor)[0]), turning)
    return graph, graph.action_costs(rng.uniform(0.2, 5, graph.is_edge.sum()), 0.7, 1)


@pytest.mark.parametrize("turning", [False, True])
def test_the_table_holds_dijkstras_costs(turning):
    graph, costs = priced_at_random(turning)
    made = routes.make_routes(graph, costs, np.ones(len(graph.cells)), 1)
    for goal in np.flatnonzero(graph.can_be_goal):
        expected = cheapest_costs(graph.graph, costs, goal)
        np.testing.assert_allclose(made.to_hub[made.hub_at[goal]], expected, rtol=1e-5)


@pytest.mark.parametrize("turning", [False, True])
def test_traffic_costs_what_its_trips_do(turning):
    graph, costs = priced_at_random(turning)
    batch = routes.new_batch(graph)
    batch.goals[:] = np.resize(np.flatnonzero(graph.can_be_goal), len(batch.goals))
    origins = np.random.default_rng(0).random(len(graph.cells), np.float32)
    flows = np.zeros((graph.num_states, 4), np.float32)
    shortest_paths.sweep(graph.graph, costs, batch)
    shortest_paths.add_traffic(graph.graph, costs, batch, origins, flows)
    of_states = origins.repeat(4 if turning else 1)
    expected = sum(cheapest_costs(graph.graph, costs, goal) @ of_states for goal in batch.goals)
    assert (flows * costs[:, :4]).sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("turning", [False, True])
def test_hubs_lengthen_a_lone_robots_trips_only_a_little(turning, request):
    [instance] = generated("random", robots=1, turning=turning, size=30, horizon=2000)
    exact = stowline.solve("fleet", instance, rule="pibt", step_ms=0).details
    request.getfixturevalue("monkeypatch").setattr(routes, "MAX_TABLE_ENTRIES", 100_000)
    graph = floor_graph(instance.floor, int(instance.tasks[0]), turning)
    costs = graph.action_costs(np.ones(graph.is_edge.sum()), 1, 1)
    assert routes.make_routes(graph, costs, np.ones(len(graph.cells)), 1).near_goal.radius
    rough = stowline.solve("fleet", instance, rule="pibt", step_ms=0).details
    assert rough["goals"] >= 0.95 * exact["goals"] > 50


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
@pytest.mark.parametrize("turning", [False, True])
def test_two_robots_change_places_in_a_dead_end(turning, effort):
    rows = ["..@@@@", "......", "..@@@@"]
    goals = [(1, 5), (0, 0), (0, 0), (1, 5)]
    instance = instance_on(rows, [(1, 4), (1, 5)], goals, 400, turning=turning)
    assert stowline.solve("fleet", instance, rule="pibt", **effort).details["longest_wait"] < 80


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
@pytest.mark.parametrize("turning", [False, True])
def test_a_full_room_with_one_door_does_not_stay_locked(turning, effort):
    starts = [(2, 3), (2, 4), (2, 5), (2, 6), (1, 5), (1, 6)]
    goals = [(1, 6), (1, 5), *[(0, 0)] * 4, *[(3, 0)] * 2, (1, 6), (2, 6), (1, 5), (2, 5)]
    instance = instance_on(ROOM.rows, starts, goals, 1000, turning=turning)
    assert stowline.solve("fleet", instance, rule="pibt", **effort).details["longest_wait"] < 250


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
def test_nobody_starves_in_a_maze(effort):
    for instance in generated("maze", 4, turning=False, horizon=1000):
        assert stowline.solve("fleet", instance, **effort).details["longest_wait"] < 250


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
def test_a_robot_drives_around_a_pallet_and_waits_where_it_cannot(effort):
    pallet = np.array([[3, 0, 20]])
    for rows, arrival in ([["." * 7, ".@@@@@.", "." * 7], 10], [["." * 7], 24]):
        instance = instance_on(rows, [(0, 0)], [(0, 6), (0, 0)], 30, turning=False)
        instance = replace(instance, blockages=pallet)
        solution = stowline.solve("fleet", instance, rule="pibt", **effort).solution
        reached = [frame.reached[0] for frame in replay(instance, solution)]
        assert reached.index(True) + 1 == arrival


@pytest.mark.parametrize("effort", EFFORTS, ids=str)
def test_no_move_depends_on_what_is_yet_to_be_revealed(effort):
    [instance] = generated("random", robots=30, blocked=0.02, horizon=120)
    before = stowline.solve("fleet", instance, **effort).solution
    num_reached = np.cumsum([frame.reached for frame in replay(instance, before)], axis=0)
    # Each robot's third goal is revealed after the step in which it reaches its second.
    known_steps = int((num_reached.max(axis=1) < 2).sum()) + 1
    later_tasks = np.concatenate([instance.tasks[:60], np.full(600, instance.tasks[0])])
    blockages = instance.blockages[instance.blockages[:, 1] < known_steps]
    blockages[blockages[:, 2] > known_steps, 2] = 1000
    changed = replace(instance, tasks=later_tasks, blockages=blockages)
    after = stowline.solve("fleet", changed, **effort).solution
    assert [letters[:known_steps] for letters in after] == [each[:known_steps] for each in before]
    assert after != before


@pytest.mark.parametrize("turning", [False, True])
def test_the_search_and_the_policy_each_reach_more_goals(turning):
    instances = generated("random", 3, robots=130, turning=turning)

    def goals(**options):
        results = stowline.solve_all("fleet", instances, **options)
        return sum(result.details["goals"] for result in results)

    assert goals(rule="pibt", step_ms=0) < goals(rule="traffic", step_ms=0) < goals(step_ms=0)
    assert goals(step_ms=0) < goals(iterations=3000)


def test_an_own_rule_prices_the_edges():
    @stowline.rule("fleet", name="eastward")
    def eastward(edges):
        return np.where((edges.direction == 0) & (edges.row == 0), 1.0, 3.0)

    instance = instance_on(["...", "..."], [(1, 0)], [(0, 2)], 3, turning=False)
    result = stowline.solve("fleet", instance, rule="eastward", rules=[eastward], step_ms=0)
    assert result.solution == ["^>>"]
    assert result.prices[1, 0, 0] == pytest.approx(3 * result.prices[0, 0, 0])
    assert result.prices[0, 0, 3] == np.inf


def test_stations_and_shelves_share_the_expected_goals_until_training_counts_them():
    floor = Floor(("E.SS",))
    graph = floor_graph(floor, 0, False)
    assert expected_demand(graph, FleetSettings()).tolist() == [0.5, 0, 0.25, 0.25]
    settings = FleetSettings(goal_counts={floor.fingerprint(): ((1,), (180,))})
    assert expected_demand(graph, settings) == pytest.approx([0.05, 0.9, 0.025, 0.025])


def test_training_on_a_floor_remembers_its_goals(tmp_path):
    [instance] = generated("rooms", robots=20, size=10, turning=False)
    settings = {"problem": {"episode_steps": 20, "rounds": 4}, "threads": 1}
    policy = stowline.train(
        "fleet", instance, out=tmp_path, episodes=16, settings=settings, quiet=True
    )
    cells, counts = policy.agent(FLEET).settings.goal_counts[instance.floor.fingerprint()]
    assert np.repeat(cells, counts).tolist() == sorted(instance.tasks)
    assert stowline.solve("fleet", instance, policy=policy, step_ms=0).feasible
    # On one floor, the density, the turning and their products add no direction to explore.
    basis = folder.load(tmp_path).learner["basis"]
    assert 0 < np.linalg.matrix_rank(basis) <= len(basis) - 10
    [shipped_command, _] = policy.parts["constructor"].record.commands
    assert shipped_command.startswith("stowline train fleet --out")


def test_a_request_to_stop_ends_the_search_of_the_step_under_way(monkeypatch):
    instance = instance_on(["....."], [(0, 0), (0, 4)], [(0, 4), (0, 0)], 5, turning=False)
    graph = floor_graph(instance.floor, 0, turning=False)
    rng = np.random.default_rng(0)
    traffic = TrafficAssignment(graph, expected_demand(graph, FleetSettings()), 2, 1, rng)
    stop = threading.Event()

    def interrupted_slice(*_):
        assert not stop.is_set()
        stop.set()
        return True

    monkeypatch.setattr(controller, "improve", interrupted_slice)
    run = simulate(instance, traffic, controller.SearchBudget(seconds=1000), rng, stop)
    assert stop.is_set()
    assert len(run.actions) == 5


def test_a_stored_policy_still_knows_the_goals_of_its_floor():
    stored = Path(__file__).parents[2] / "stored" / "fleet-floor-1"
    [instance] = stowline.read("fleet", stored / "floor.txt", robots=20, horizon=20)
    settings = stowline.Policy.load(stored).for_problem(FLEET).agent(FLEET).settings
    cells, _ = settings.goal_counts[instance.floor.fingerprint()]
    assert set(instance.floor.letters[list(cells)]) == {"E", "S"}
    assert stowline.solve("fleet", instance, policy=stored, step_ms=0).feasible


def test_the_edge_costs_do_not_depend_on_the_number_of_threads():
    [instance] = generated("random", size=40, horizon=1, turning=False)
    prices = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            prices.append(stowline.solve("fleet", instance, step_ms=0).prices)
    np.testing.assert_array_equal(*prices)
