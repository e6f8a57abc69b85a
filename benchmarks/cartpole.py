"""Seconds of training until CartPole-v1's greedy return averages 475 over 100 unseen episodes.

Both sides are looked at every 2,048 steps, and that time is left out.
"""

import functools
import time

import gymnasium
import numpy as np
import torch
from common import header, interval, parser, row
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from stowline import problems
from stowline.training import config as configs
from stowline.training.learner import Learner
from stowline.training.model import Model
from stowline.training.threads import thread_pool

NAME = "CartPole-v1"
TARGET = 475
EVERY = 2048
LIMIT = 300_000
# The RL Baselines3 Zoo's settings for this environment, without its schedules.
TUNED = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
    "learning_rate": 1e-3,
}


def is_solved(act):
    envs = gymnasium.make_vec(NAME, 100)
    obs = envs.reset(seed=12345)[0]
    alive = np.ones(100, bool)
    total = 0
    while alive.any():
        obs, reward, terminated, truncated, _ = envs.step(act(obs))
        total = total + reward @ alive
        alive = alive & ~terminated & ~truncated
    return total / 100 >= TARGET


def until_solved(learn, act):
    seconds = 0.0
    for _ in range(LIMIT // EVERY):
        started = time.perf_counter()
        learn()
        seconds += time.perf_counter() - started
        if is_solved(act):
            return seconds
    return np.nan


def ours(seed):
    problem = problems.get(f"gym:{NAME}")
    config = configs.build(problem, configs.preset(problem, "default"), {"seed": seed})
    make_env = functools.partial(problem.simulator.make_env, problem.simulator.settings_type())
    weights = config.network.initial(make_env(1, seed).space, np.random.default_rng(seed))
    model = Model(config.network, weights)
    learner = Learner(config, model, make_env)
    progress = configs.Progress()
    with thread_pool(1) as parallel_map:

        def learn():
            nonlocal progress
            for _ in range(EVERY // config.ppo.memory):
                progress, _ = learner.update(progress, parallel_map)

        return until_solved(
            learn, lambda obs: model.predict(obs, np.ones((100, 2), bool), False)[0].argmax(1)
        )


def theirs(seed, tuned):
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        make_vec_env(NAME, 8 if tuned else 1),
        seed=seed,
        device="cpu",
        **TUNED if tuned else {},
    )
    return until_solved(
        lambda: model.learn(EVERY, reset_num_timesteps=False),
        lambda obs: model.predict(obs, deterministic=True)[0],
    )


if __name__ == "__main__":
    parser(__doc__).parse_args()
    ours(0)  # loads the kernels
    header("CartPole-v1", *(f"Seed {seed}" for seed in range(1, 6)), "Mean")
    for name, run in (
        ("Stowline", ours),
        ("Stable-Baselines3, tuned", lambda seed: theirs(seed, True)),
        ("Stable-Baselines3, defaults", lambda seed: theirs(seed, False)),
    ):
        seconds = [run(seed) for seed in range(1, 6)]
        row(name, *(f"{value:.2f}" for value in seconds), interval(seconds))
