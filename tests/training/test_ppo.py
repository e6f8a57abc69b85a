import math
from functools import partial

import numpy as np
import pytest
import torch
from toy import LampEnv, LampProblem, LampSettings

import stowline
from stowline.core.errors import TrainingError
from stowline.solving.decoding import DeadEnd
from stowline.training import config as configs
from stowline.training.buffer import Batch
from stowline.training.config import PPO, Budget, Progress, Schedule, scheduled
from stowline.training.data_parallel import DataParallel
from stowline.training.distributed import SINGLE_PROCESS
from stowline.training.learner import Learner
from stowline.training.model import Model
from stowline.training.ppo import PPOAlgorithm, shuffled_minibatches
from stowline.training.threads import thread_pool

LAMPS = LampProblem()


def learner(device="cpu", problem=(), **ppo):
    config = configs.build(LAMPS, LAMPS.policies.presets["default"], {"ppo": ppo})
    settings = LampSettings(**dict(problem))
    weights = config.network.initial(LampEnv(settings, 1, 0).space, np.random.default_rng(0))
    model = Model(config.network, weights, device)
    return Learner(config, model, lambda size, seed: LampEnv(settings, size, seed))


def update(learner):
    with thread_pool(2) as parallel_map:
        return learner.update(Progress(), parallel_map)[1]


def blank_model():
    """Uniform over the legal actions, with a value of 0."""
    model = learner().model
    model.flat.zero_()
    return model


def sample(old_probability, advantage, returns=0.0, mask=(True, True, False)):
    return Batch(
        obs=np.ones((1, 4), np.float32),
        mask=np.array([mask]),
        obs_index=np.array([0]),
        action=np.array([0]),
        log_prob=np.log([old_probability]),
        advantage=np.array([advantage]),
        returns=np.array([returns]),
    )


@pytest.mark.parametrize(
    ("ratio", "advantage", "expected", "moves"),
    [
        (1.1, 2, -2.2, True),
        (1.1, -2, 2.2, True),
        (0.625, 2, -1.25, True),
        (0.625, -2, 1.6, False),
        (2, 2, -2.4, False),
        (2, -2, 4, True),
    ],
)
def test_the_six_cases_of_the_clipped_objective(ratio, advantage, expected, moves):
    model = blank_model()
    total, _ = PPOAlgorithm(model, PPO()).loss(sample(0.5 / ratio, advantage), 0)
    assert total.item() == pytest.approx(expected)
    assert bool(model.gradient(total).any()) == moves


def test_entropy_counts_only_legal_actions_and_the_value_loss_is_squared():
    algorithm = PPOAlgorithm(blank_model(), PPO(value_weight=0.5))
    total, metrics = algorithm.loss(sample(0.5, 0, returns=3), 0.1)
    assert metrics.tolist() == pytest.approx([0, 9, math.log(2), 0, 0], abs=1e-6)
    assert total.item() == pytest.approx(4.5 - 0.1 * math.log(2))


@pytest.mark.parametrize("advantage", ["gae", "paired"])
def test_the_first_minibatch_has_a_ratio_of_one(advantage):
    metrics = update(learner(problem={"legal": 2}, minibatch=256, advantage=advantage))
    assert metrics["approx_kl"] == pytest.approx(0, abs=1e-7)
    assert metrics["entropy"] == pytest.approx(math.log(2), abs=0.01)


def test_a_minibatch_of_one_leaves_the_weights_finite():
    trained = learner(envs=2, memory=4, minibatch=1)
    update(trained)
    assert trained.model.flat.isfinite().all()


@pytest.mark.parametrize("truncate", [True, False])
def test_only_truncation_bootstraps_and_from_the_observation_before_the_reset(truncate):
    trained = learner(problem={"truncate": truncate})
    # A critic that answers with the round: 4 before the reset, and 0 after it.
    trained.model.flat.zero_()
    with torch.no_grad():
        weights = trained.model.weights
        weights["actor.0.weight"][3, 0] = 1
        weights["actor.1.weight"][0, 0] = 1
        weights["critic.head.weight"][0, 0] = 1
    trained.collectors[0].collect(np.random.default_rng(0))
    expected = [0, 0, 0, 4 * truncate] * 2
    assert trained.buffer.bootstrap[:, 0].tolist() == expected


def test_a_rollout_that_stops_in_mid_episode_bootstraps():
    trained = learner(problem={"rounds": 20})
    trained.collectors[0].collect(np.random.default_rng(0))
    env = trained.collectors[0].env
    _, values = trained.model.predict(env.buffers.obs, env.buffers.mask, critic=True)
    np.testing.assert_allclose(trained.buffer.bootstrap[-1, : env.size], values, rtol=1e-6)


def test_clones_in_a_group_share_a_future_and_groups_do_not():
    trained = learner(problem={"rounds": 8}, advantage="paired", group=4)
    update(trained)
    groups = trained.buffer.obs.reshape(8, -1, 4, 4)
    assert (groups == groups[:, :, :1]).all()
    assert len({groups[:, group, 0].tobytes() for group in range(8)}) > 4


def test_a_row_without_a_legal_action_raises():
    with pytest.raises(DeadEnd):
        update(learner(problem={"legal": 0}))


def test_a_loss_that_is_not_finite_stops_before_it_reaches_the_weights():
    trained = learner(problem={"prize": math.nan})
    with pytest.raises(TrainingError, match="finite"):
        update(trained)
    assert trained.model.flat.isfinite().all()


def test_splitting_a_minibatch_among_threads_leaves_the_step_unchanged():
    results = []
    for count in (1, 4):
        trained = learner()
        trained.config = configs.build(LAMPS, LAMPS.policies.presets["default"], {"threads": count})
        update(trained)
        results.append(trained.model.flat.numpy())
    np.testing.assert_allclose(*results, atol=1e-4)


def collected_batch(trained):
    for collector in trained.collectors:
        collector.collect(np.random.default_rng(0))
    return trained.buffer.to_batch(trained.algorithm.estimate_advantages(trained.buffer, 0))


def test_sharing_repeated_observations_leaves_the_gradient_unchanged():
    trained = learner()
    shared = collected_batch(trained)
    assert len(shared.obs) <= 12 * len(trained.collectors)
    separate = shared._replace(
        obs=trained.buffer.obs.reshape(256, -1),
        mask=trained.buffer.mask.reshape(256, -1),
        obs_index=np.arange(256),
    )
    loss_function = partial(trained.algorithm.loss, entropy_weight=0.01)
    with thread_pool(2) as parallel_map:
        parallel = DataParallel(trained.model, 2, parallel_map, SINGLE_PROCESS)
        from_shared, _ = parallel.compute_gradient(loss_function, shared)
        from_separate, _ = parallel.compute_gradient(loss_function, separate)
    np.testing.assert_allclose(from_shared, from_separate, atol=1e-6)


@pytest.mark.parametrize("num_minibatches", [3, 300])
def test_an_epoch_covers_every_sample_and_has_no_empty_minibatch(num_minibatches):
    batch = collected_batch(learner())._replace(action=np.arange(256))
    minibatches = list(shuffled_minibatches(batch, num_minibatches, np.random.default_rng(0)))
    assert len(minibatches) == num_minibatches
    assert all(minibatch.num_samples > 0 for minibatch in minibatches)
    samples = np.concatenate([minibatch.action for minibatch in minibatches])
    assert len(samples) == max(256, num_minibatches)
    assert set(samples) == set(range(256))


def test_entropy_in_the_advantage_is_equation_6_3():
    trained = learner(problem={"prize": 0}, normalise_rewards=False, discount=0.5, gae_lambda=0.5)
    trained.model.flat.zero_()
    trained.collectors[0].collect(np.random.default_rng(0))
    advantage = trained.algorithm.estimate_advantages(trained.buffer, 0.1)[:4, 0]
    assert advantage == pytest.approx(0.1 * math.log(3) * np.array([85 / 64, 21 / 16, 5 / 4, 1]))


def test_entropy_goes_in_the_loss_or_in_the_advantage_but_not_both():
    value_losses = [
        update(learner(problem={"prize": 0}, minibatch=256, entropy=weight, entropy_in=place))[
            "value_loss"
        ]
        for weight, place in ((0, "loss"), (5, "loss"), (5, "advantage"))
    ]
    assert value_losses[0] == value_losses[1] < value_losses[2]


def test_schedules_run_on_the_budget_on_steps_or_on_episodes():
    progress = Progress(steps=250, episodes=20)
    budget = Budget(steps=1000)
    assert scheduled(0.3, progress, budget) == 0.3
    assert scheduled(Schedule(1.0), progress, budget) == 0.75
    assert scheduled(Schedule(1.0, 0.5, 500, "steps"), progress, budget) == 0.75
    assert scheduled(Schedule(1.0, 0.1, 10, "episodes"), progress, budget) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "settings",
    [{}, {"ppo": {"advantage": "paired"}}, {"network": {"shared": False}}],
    ids=["gae", "paired", "separate"],
)
def test_a_problem_from_outside_the_package_is_learned(tmp_path, settings):
    policy = stowline.train(LAMPS, out=tmp_path, steps=8192, settings=settings, quiet=True)
    methods = stowline.evaluate(LAMPS, policy=policy).methods
    assert methods["policy"].cost.mean == 1
    assert methods["first"].versus_policy.low > 100


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_an_update_on_cuda_matches_one_on_the_processor():
    on_cpu = learner()
    on_cuda = learner("cuda")
    assert update(on_cuda)["entropy"] == pytest.approx(update(on_cpu)["entropy"], abs=1e-3)
    on_cuda.load_state_dict(on_cpu.state_dict())
    np.testing.assert_array_equal(on_cuda.state_dict()["weights"], on_cpu.state_dict()["weights"])


@pytest.mark.parametrize(("max_probability", "kept"), [(1.0, 256), (0.6, 200), (0.1, 256)])
def test_almost_certain_actions_are_left_out_unless_all_are(max_probability, kept):
    trained = learner(max_probability=max_probability, epochs=1)
    collected_batch(trained)
    trained.buffer.log_prob[:] = np.log(0.5)
    trained.buffer.log_prob.reshape(-1)[200:] = np.log(0.7)
    sizes = []

    def count(loss_function, minibatch):
        sizes.append(minibatch.num_samples)
        return 0 * trained.model.flat, np.zeros(5)

    trained.algorithm.update(trained.buffer, 0.0, 0.0, 4, count, np.random.default_rng(0))
    assert sum(sizes) == kept
