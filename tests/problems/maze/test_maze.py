import numpy as np
import pytest

import stowline
from stowline import InputError, Maze, Policy, problems
from stowline.core.errors import Infeasible
from stowline.core.rng import stream
from stowline.problems.maze.instance import MazeSettings
from stowline.solving.decoding import play

MAZE = problems.get("maze")
UP = 0
DOWN = 1
LEFT = 2
RIGHT = 3
DETOUR = "S#G\n.#.\n...\n"
MAP = "type octile\nheight 3\nwidth 4\nmap\n.@.G\nST.W\n...O\n"
SCENARIOS = "version 1\n0\tm.map\t4\t3\t0\t0\t3\t0\t5.8\n0\tmy m.map\t4\t3\t2\t2\t2\t2\t0\n"


def distances(maze):
    """Plain relaxation, as a second opinion on BFS."""
    steps = np.full(np.add(maze.shape, 2), np.inf)
    steps[maze.goal[1] + 1, maze.goal[0] + 1] = 0
    for _ in range(maze.size):
        around = np.min([steps[:-2, 1:-1], steps[2:, 1:-1], steps[1:-1, :-2], steps[1:-1, 2:]], 0)
        steps[1:-1, 1:-1] = np.where(maze.walls, np.inf, np.minimum(steps[1:-1, 1:-1], around + 1))
    return steps[1:-1, 1:-1]


def started(*mazes):
    env = MAZE.simulator.make_env(MazeSettings(), len(mazes), 0, mazes)
    env.reset(np.arange(env.size), np.arange(env.size))
    return env


def test_rewards_and_planes_are_the_thesiss():
    env = started(Maze([[0, 1], [0, 0]], (0, 0), (1, 1)))
    assert env.buffers.obs[0].transpose(2, 0, 1).tolist() == [
        [[0, 1], [0, 0]],
        [[1, 0], [0, 0]],
        [[0, 0], [0, 1]],
    ]
    seen = []
    for action in (RIGHT, UP, DOWN, RIGHT, LEFT):
        env.step(np.array([action]))
        seen.append((env.buffers.reward[0], env.buffers.terminated[0]))
    assert seen == [(-3, False), (-3, False), (-1, False), (0, True), (0, True)]
    assert env.path(0) == [[0, 0], [0, 1], [1, 1]]
    assert env.buffers.obs[0, :, :, 1].tolist() == [[0, 0], [0, 1]]


def test_generated_episodes_are_truncated_after_fifty_steps():
    env = MAZE.simulator.make_env(MazeSettings(), 50, 0)
    env.reset(np.arange(50))
    decisions = play(env, lambda env: np.zeros((50, 4))).decisions
    assert env.buffers.truncated.sum() > 25
    assert set(decisions[env.buffers.truncated]) == {50}
    assert not (env.buffers.truncated & env.buffers.terminated).any()


def test_thesis_mazes_are_half_obstacles_and_corridors_are_longer():
    scattered = MAZE.simulator.generate(MazeSettings(), 2000, stream(0, "x"))
    corridors = MAZE.simulator.generate(MazeSettings(generator="corridors"), 200, stream(0, "x"))
    # Keeping only feasible grids, with two cells cleared, favours slightly emptier ones.
    assert 0.44 < np.mean([maze.walls for maze in scattered]) < 0.5
    lengths = [
        np.mean([MAZE.evaluator.reference.solve(m).decisions for m in mazes])
        for mazes in (scattered, corridors)
    ]
    assert lengths[0] == pytest.approx(5.5, abs=0.3)
    assert lengths[1] > 2 * lengths[0]


@pytest.mark.parametrize("generator", ["thesis", "corridors"])
@pytest.mark.parametrize("size", [3, 4, 9])
def test_generated_mazes_are_feasible_and_bfs_is_shortest(generator, size):
    for maze in MAZE.simulator.generate(
        MazeSettings(size=size, generator=generator), 30, stream(size, "x")
    ):
        assert (
            0
            < MAZE.checker.cost(maze, MAZE.evaluator.reference.solve(maze).solution)
            == distances(maze)[maze.start[::-1]]
        )


def test_a_clone_continues_like_its_source_while_others_are_reset():
    env = MAZE.simulator.make_env(MazeSettings(), 3, 0)
    env.reset(np.arange(3))
    env.clone(np.array([0, 0, 2]))
    before = env.pool.walls[env.buffers.instance[1]].copy()
    env.reset(np.array([0, 2]))
    assert (env.pool.walls[env.buffers.instance[1]] == before).all()
    assert (env.buffers.obs[1, :, :, 0] == before).all()


def test_the_planners_shortcut_walks_as_the_environment_does():
    agent = Policy.load(MAZE.policies.shipped).agent(MAZE)
    mazes = MAZE.simulator.generate(MazeSettings(size=12, obstacles=0.3), 50, stream(0, "x"))
    env = started(*mazes)
    play(env, agent.scores)
    answers = MAZE.solver.single_passes(MAZE, mazes, agent, 0)
    assert [answer.solution for answer in answers] == [env.path(row) for row in range(50)]


@pytest.mark.parametrize(
    ("size", "generator", "count"), [(10, "thesis", 1000), (129, "corridors", 10)]
)
def test_the_shipped_policy_alone_finds_shortest_paths(size, generator, count):
    settings = {"problem": {"size": size, "generator": generator, "steps": 20_000}}
    methods = stowline.evaluate("maze", instances=count, settings=settings).methods
    assert methods["policy"].optimal.mean == 1
    assert methods["toward-goal"].solved.mean < 0.9


def test_the_wall_follower_gets_out_of_a_dead_end_and_the_greedy_rule_does_not(write):
    path = write("m.txt", DETOUR)
    assert stowline.solve("maze", path, rule="wall-follower").cost == 6
    assert not stowline.solve("maze", path, rule="toward-goal").feasible


def test_a_poor_policy_falls_back_to_bfs_unless_it_is_asked_to_go_alone(write):
    policy = Policy.load(MAZE.policies.shipped)
    path = write("m.txt", DETOUR)
    assert stowline.solve("maze", path, policy=policy).method == "policy"
    policy.parts["constructor"].weights["passing"][:] = 1
    result = stowline.solve("maze", path, policy=policy)
    assert (result.method, result.cost, result.optimal) == ("bfs", 6, True)
    assert not stowline.solve("maze", path, policy=policy, time_limit=0).feasible


def test_a_cnn_of_another_size_leaves_the_maze_to_bfs(tmp_path, write):
    policy = stowline.train("maze", out=tmp_path / "run", preset="cnn", steps=1, quiet=True)
    path = write("m.txt", DETOUR)
    assert stowline.solve("maze", path, policy=policy).method == "bfs"
    with pytest.raises(InputError, match="does not fit a 3×3"):
        stowline.solve("maze", path, policy=policy, time_limit=0)


def test_a_few_seconds_of_training_from_scratch_solve_mazes(tmp_path):
    policy = stowline.train(
        "maze", out=tmp_path, steps=300_000, settings={"threads": 1}, quiet=True
    )
    curve = policy.parts["constructor"].record.curve["test/optimal"]
    assert curve[0] < 0.5 and max(curve) >= 0.99


@pytest.mark.parametrize(
    "text",
    [
        DETOUR,
        DETOUR.replace("\n", "\r\n"),
        "\ufeff\n s # g \n. # .\n. . .",
        "S,#,G\n.,#,.\n.,.,.\n,,\n",
    ],
)
def test_text_grids_as_people_type_them(write, text):
    result = stowline.solve("maze", write("m.txt", text))
    assert result.solution == [[0, 0], [0, 1], [0, 2], [1, 2], [2, 2], [2, 1], [2, 0]]


def test_movingai_maps_with_scenarios_or_with_ends(write):
    path = write("m.map", MAP)
    results = list(stowline.solve_all("maze", path, scenarios=write("m.scen", SCENARIOS)))
    assert [(result.instance, result.cost) for result in results] == [("m#1", 7), ("m#2", 0)]
    assert stowline.solve("maze", path, start="0,1", goal=(2, 1)).cost == 4


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S.\n.G.\n", {}, "line 2: this row has 3 cells"),
        ("S.\nxG\n", {}, "line 2: 'X' in column 1"),
        ("S.\nSG\n", {}, "line 2: a second start"),
        ("S.\n..\n", {}, "goal is not marked"),
        (MAP, {"start": "1,0", "goal": "0,0"}, "start 1,0 is on an obstacle"),
        (MAP, {"start": "0,0", "goal": "-1,0"}, "outside the 4×3"),
        (MAP.replace("height 3", "height 1000000000"), {}, "has 3 rows"),
        (MAP.replace("map\n", ""), {}, "no line 'map'"),
        ("." * 5000, {}, "limited"),
    ],
)
def test_bad_mazes_are_explained(write, text, options, message):
    with pytest.raises(InputError, match=rf"m\.txt.*{message}"):
        stowline.read("maze", write("m.txt", text), **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [("0 m 9 9 0 0 1 1 2", "9×9 map"), ("0 m 4 3 1 0 0 0 1", "obstacle"), ("0 m 4 3", "expected")],
)
def test_bad_scenarios_name_their_line(write, line, message):
    with pytest.raises(InputError, match=rf"s\.scen, line 2: .*{message}"):
        stowline.read(
            "maze", write("m.map", MAP), scenarios=write("s.scen", f"version 1\n{line}\n")
        )


@pytest.mark.parametrize(
    "path",
    [
        [],
        [[0, 0]],
        [[0, 1], [1, 1]],
        [[0, 0], [1, 1]],
        [[0, 0], [1, 0], [1, 1]],
        [[0, 0], [-1, 0], [-1, 1], [0, 1], [1, 1]],
    ],
)
def test_the_checker_rejects_wrong_paths(path):
    with pytest.raises(Infeasible):
        MAZE.checker.cost(Maze([[0, 1], [0, 0]], (0, 0), (1, 1)), path)
