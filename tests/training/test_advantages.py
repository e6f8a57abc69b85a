import numpy as np
import pytest

from stowline.training.advantages import RewardNormaliser, gae, paired, standardise


def column(*values):
    return np.array(values)[:, None]


def test_gae_matches_a_sum_worked_by_hand():
    # The TD errors are 1 + .5×4 - 2 = 1; 2 + .5×6 - 4 = 1; 3 + .5×10 - 6 = 2.
    got = gae(
        column(1.0, 2, 3),
        column(2.0, 4, 6),
        column(0.0, 0, 10),
        column(False, False, False),
        0.5,
        0.5,
    )
    assert got[:, 0] == pytest.approx([1 + 0.25 * 1.5, 1 + 0.25 * 2, 2])


@pytest.mark.parametrize(
    ("bootstrap", "first"), [(0.0, -1), (8.0, 3)], ids=["terminated", "truncated"]
)
def test_gae_is_cut_at_both_kinds_of_ending(bootstrap, first):
    got = gae(column(1.0, 1000), column(2.0, 500), column(bootstrap, 0), column(True, True), 0.5, 1)
    assert got[:, 0] == pytest.approx([first, 500])


def steps(count, envs):
    return np.tile(np.arange(count + 1)[:, None], envs)


def test_paired_compares_each_clone_with_its_own_group():
    reward = np.array([[1.0, 3, 100, 100], [4, 0, 7, 9]])
    got = paired(reward, steps(2, 4), np.zeros((3, 4), int), np.ones(4, bool), 2, 0.5)
    np.testing.assert_allclose(got, [[0, 0, -0.5, 0.5], [2, -2, -1, 1]])


def test_paired_cancels_noise_that_the_group_shares():
    rng = np.random.default_rng(0)
    reward = rng.normal(size=(5, 6))
    noise = 100 * rng.normal(size=(5, 2)).repeat(3, axis=1)
    rest = (steps(5, 6), np.zeros((6, 6), int), np.zeros(6, bool), 3, 0.9)
    np.testing.assert_allclose(paired(reward + noise, *rest), paired(reward, *rest), atol=1e-9)


def test_paired_aligns_on_events_and_drops_those_that_a_clone_has_not_completed():
    # The first clone spends two decisions on event 10, so only the second completes event 12.
    event = np.array([[10, 10], [10, 11], [11, 12], [12, 13]])
    reward = np.array([[-1.0, 0], [-1, -4], [0, -50]])
    got = paired(reward, event, np.zeros((4, 2), int), np.zeros(2, bool), 2, 1.0)
    np.testing.assert_allclose(got, [[1, -1], [1, -2], [2, 0]])


def test_paired_keeps_accounts_apart():
    account = np.array([[0, 0], [1, 1], [0, 0]])
    got = paired(np.array([[0.0, 0], [6, 0]]), steps(2, 2), account, np.ones(2, bool), 2, 1.0)
    np.testing.assert_allclose(got, [[0, 0], [3, -3]])


def test_reward_scale_is_the_deviation_of_all_discounted_returns_so_far():
    scale = RewardNormaliser(1)
    scale.update(column(1.0, 1), column(False, False), 0.5)
    got = scale.update(column(1.0, 9), column(True, False), 0.5)
    assert got == pytest.approx(np.std([1, 1.5, 1.75, 9]))


def test_constant_rewards_are_not_divided_by_zero():
    assert RewardNormaliser(1).update(column(0.0, 0), column(False, False), 0.9) == 1


def test_a_minibatch_of_one_keeps_its_advantage():
    assert standardise(np.array([3.0])) == [3.0]
    assert standardise(np.array([1.0, 5.0])) == pytest.approx([-1, 1])
