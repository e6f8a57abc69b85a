"""The sample of stacks that a decision scores, and the summaries that it is drawn from."""

from dataclasses import replace

import numpy as np
import pytest
from yards import block, frame, layout, simulated, time_at

import stowline
from stowline import problems
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.kernels.sampling import LISTED_PER_SCORED
from stowline.solving.decoding import play

YARD = problems.get("yard")
FIRST = np.zeros(1, np.int64)


def started(log, **settings):
    env = YardEnv(YardSettings(departure_parameters=DepartureParameters(), **settings), 1, 0, [log])
    env.reset(FIRST, FIRST)
    return env


def on_call(call, hour):
    return {"outbound_mode": "vessel", "outbound_visit": call, "planned_departure": time_at(hour)}


def stocked(stacks, yard, arrival):
    """Return a log in which one container comes to stacks that are given by their bay and row."""
    rows = [
        (
            f"{bay}-{row}-{tier}",
            0,
            None,
            {"block": "A", "bay": bay, "row": row, "tier": tier} | plan,
        )
        for (bay, row), plans in stacks.items()
        for tier, plan in enumerate(plans, 1)
    ]
    visits = frame(("new", 1, None, arrival))
    [log] = stowline.read("yard", visits, layout=yard, inventory=frame(*rows))
    return log


def test_the_stacks_looked_at_do_not_grow_with_the_yard():
    def slots_searched(bays):
        [log] = stowline.read("yard", frame(("a", 0, 1)), layout=layout(block("A", bays, 6, 5)))
        return started(log).workspace.scores.census["slots"][0]

    assert slots_searched(10) == 300
    assert slots_searched(200) == slots_searched(2000) == 5 * 64 * LISTED_PER_SCORED


@pytest.mark.parametrize("bay", [1, 77, 150])
def test_the_only_free_stack_of_a_large_yard_is_found(bay):
    stacks = {(number, row): [{}] for number in range(1, 151) for row in (1, 2)}
    del stacks[bay, 2]
    log = stocked(stacks, layout(block("A", 150, 2, 1)), {})
    env = started(log, scored_stacks=4)
    assert set(env.proposals()[0]) - {-1} == {2 * bay - 1}


def test_a_rare_stack_is_always_in_the_sample_and_the_weights_count_the_rest():
    stacks = {(bay, row): [on_call("SOON", 30)] for bay in range(1, 16) for row in (1, 2, 3)}
    stacks[9, 2] = [on_call("LATE", 200)]
    log = stocked(stacks, layout(block("A", 15, 3, 4)), on_call("MINE", 150))
    env = started(log, scored_stacks=8)
    for _ in range(5):
        env.reset(FIRST, FIRST)
        assert env.proposals()[0, 0] == 8 * 3 + 1
        assert env.workspace.scores.weight[:8].sum() == pytest.approx(45)


def test_summaries_agree_with_the_stock_throughout_a_replay():
    env = started(simulated())
    rng = np.random.default_rng(0)
    compared = 0

    def compare(env, scores, actions):
        nonlocal compared
        stack = env.proposals()[0, actions[0]]
        containers = env.state.containers[0, stack, : env.state.height[0, stack]]
        summary = env.state.summaries[0, stack]
        assert summary["blockers"] == pytest.approx(containers["blocking_chance"].sum(), abs=1e-5)
        assert summary["weight_above_kg"] == containers["weight_kg"][1:].sum()
        assert summary["has_short"] == containers["is_short"].any()
        compared += len(containers) > 1

    play(env, lambda env: rng.random(env.buffers.mask.shape), watch=compare)
    assert compared > 200


def test_the_outlook_of_a_worked_bay():
    stacks = {
        (1, 1): [on_call("A", 50)],
        (1, 2): [on_call("B", 300), on_call("C", 20)],
        (1, 3): [on_call("D", 30), on_call("E", 250)],
    }
    env = started(stocked(stacks, layout(block("A", 1, 3, 4)), on_call("MINE", 150)))
    is_first_row = env.buffers.mask[0] & (env.proposals()[0] == 0)
    [features] = env.workspace.obs[0][is_first_row]
    # Nothing outlasts the container now. When A leaves, rows 2 and 3 hold only B and nothing.
    assert features["refuges_now"] == 0 and features["has_no_refuge"] == 0
    assert features["refuges_later"] == pytest.approx(np.sqrt(2), abs=0.02)
    # E must move before A leaves, and A's stack would be no refuge for it.
    assert features["earlier_seekers"] == 0.5 and features["served_seekers"] == 0


def test_the_network_in_the_kernel_plays_as_the_one_outside_it():
    agent = stowline.Policy.load(YARD.policies.shipped).for_problem(YARD).agent(YARD)
    log = replace(simulated(), name="same")
    inside = YardEnv(agent.settings, 1, 0, [log])
    inside.reset(FIRST, FIRST)
    played = play(inside, agent.scores)
    stacks = log.layout.stacks()
    targets = (move for move in inside.moves(log, 0) if move.get("block"))

    def follow(env):
        move = next(targets)
        is_taken = env.proposals() == stacks.index((move["block"], move["bay"], move["row"]))
        logits = np.where(env.buffers.mask, agent.scores(env), -np.inf)
        assert logits[is_taken].max() == pytest.approx(logits.max(), abs=1e-3)
        return 1.0 * is_taken

    outside = YardEnv(agent.settings, 1, 0, [log])
    outside.reset(FIRST, FIRST)
    np.testing.assert_equal(play(outside, follow), played)
