"""Resetting some of a vector environment's episodes."""

import numpy as np
import pytest
from toy import LampProblem

from stowline import InputError
from stowline.gym import StowlineVectorEnv

MASK = np.array([True, False, True, False])


def after_one_step(problem):
    envs = StowlineVectorEnv(problem, len(MASK))
    _, info = envs.reset(seed=0)
    obs, *_ = envs.step(info["action_mask"].argmax(1))
    return envs, obs


@pytest.mark.parametrize("problem", [LampProblem(), "tsp", "maze"])
def test_unmarked_episodes_go_on_as_if_there_had_been_no_reset(problem):
    envs, before = after_one_step(problem)
    twin, _ = after_one_step(problem)
    obs, info = envs.reset(options={"reset_mask": MASK})
    np.testing.assert_array_equal(obs[~MASK], before[~MASK])
    assert (obs[MASK] != before[MASK]).any()
    *ours, _ = envs.step(info["action_mask"].argmax(1))
    *theirs, _ = twin.step(twin.action_masks().argmax(1))
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(found[~MASK], expected[~MASK])


def play_until_one_ends(envs):
    terminated = np.zeros(envs.num_envs, bool)
    while not terminated.any():
        _, _, terminated, _, _ = envs.step(envs.action_masks().argmax(1))
    return terminated


def test_an_episode_that_was_reset_by_hand_is_not_reset_again():
    envs = StowlineVectorEnv(LampProblem(), len(MASK))
    envs.reset(seed=0)
    assert play_until_one_ends(envs).all()
    envs.reset(options={"reset_mask": MASK})
    # The others spend a step on their reset, so they end a step later.
    np.testing.assert_array_equal(play_until_one_ends(envs), MASK)


@pytest.mark.parametrize("mask", [np.array([0, 1, 2, 3]), np.array([True]), None])
def test_a_mask_needs_a_boolean_for_each_episode(mask):
    with pytest.raises(InputError, match="4 booleans"):
        StowlineVectorEnv(LampProblem(), 4).reset(options={"reset_mask": mask})
