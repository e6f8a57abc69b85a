"""Stowline's PPO beside Stable-Baselines3's, on 5×5 mazes with the thesis's CNN.

Both play the same batched Numba environment, so Stable-Baselines3 pays for no Python environment.
Each measurement gets a new process. Time spent on evaluation counts for Stowline only.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
from common import header, interval, parser, row, train
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from stowline import problems
from stowline.core.rng import stream
from stowline.problems.maze.instance import MazeSettings
from stowline.solving.decoding import play
from stowline.thesis.presets import PRESETS

MAZE = problems.get("maze")
SETTINGS = MazeSettings(size=5)
TARGET = 0.98
TUNED = PRESETS["maze"]["cnn"]["ppo"]
# The thesis plays one maze at a time; sixteen at once only helps Stable-Baselines3.
THESIS = {"envs": 16, "memory": 4096, "minibatch": 64, "epochs": 4, "learning_rate": 3e-4}
THESIS_ENTROPY = 0.1
THESIS_DECAY_EPISODES = 5000
# Stowline gains from repeated observations, which become rare as the policy improves.
STRETCH = 50 * TUNED["memory"]
STRETCHES = 2
EVALUATE_EVERY = 20_480


class Mazes(VecEnv):
    def __init__(self, count, seed):
        self.env = MAZE.simulator.make_env(SETTINGS, count, seed)
        self.episodes = 0
        super().__init__(count, gymnasium.spaces.Box(0, 1, (3, 5, 5)), gymnasium.spaces.Discrete(4))

    def reset(self):
        self.env.reset(np.arange(self.num_envs))
        return planes(self.env)

    def step_async(self, actions):
        self.env.step(actions)

    def step_wait(self):
        env = self.env
        infos = [{}] * self.num_envs
        done = env.done
        reward = env.buffers.reward.astype(np.float32)
        for episode in np.flatnonzero(env.buffers.truncated):
            infos[episode] = {
                "TimeLimit.truncated": True,
                "terminal_observation": planes(env, [episode])[0],
            }
        if done.any():
            self.episodes += done.sum()
            env.reset(np.flatnonzero(done))
        return planes(env), reward, done, infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    close = None
    set_attr = None
    env_method = None


def planes(env, rows=slice(None)):
    return env.buffers.obs[rows].transpose(0, 3, 1, 2).astype(np.float32, order="C")


class ThesisCNN(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 256)
        self.layers = nn.Sequential(
            *(
                nn.Conv2d(3, 32, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(32, 32, 3, padding=1),
                nn.ReLU(),
            ),
            *(nn.Flatten(), nn.Linear(32 * 25, 256), nn.ReLU()),
        )

    def forward(self, obs):
        return self.layers(obs)


def sb3(ppo, shared, seed):
    return PPO(
        "MlpPolicy",
        VecNormalize(Mazes(ppo["envs"], seed), norm_obs=False),
        learning_rate=ppo["learning_rate"],
        n_steps=ppo["memory"] // ppo["envs"],
        batch_size=ppo["minibatch"],
        n_epochs=ppo["epochs"],
        ent_coef=TUNED["entropy"],
        policy_kwargs={
            "features_extractor_class": ThesisCNN,
            "share_features_extractor": shared,
            "net_arch": [],
        },
        seed=seed,
        device="cpu",
    )


class UntilTarget(BaseCallback):
    """Decays the entropy as the thesis does, and evaluates on Stowline's own fixed list."""

    def __init__(self, limit):
        super().__init__()
        self.mazes = MAZE.simulator.generate(SETTINGS, 1000, stream(0, "validation"))
        self.limit = limit
        self.seconds = 0.0
        self.since = time.perf_counter()
        self.solved = 0.0

    def _on_rollout_start(self):
        decayed = min(1, self.training_env.venv.episodes / THESIS_DECAY_EPISODES)
        self.model.ent_coef = THESIS_ENTROPY * (1 - decayed)
        if self.num_timesteps % EVALUATE_EVERY == 0:
            self.seconds += time.perf_counter() - self.since
            env = MAZE.simulator.make_env(SETTINGS, len(self.mazes), 0, self.mazes)
            env.reset(np.arange(env.size), np.arange(env.size))
            play(env, lambda env: np.eye(4)[self.model.predict(planes(env), deterministic=True)[0]])
            self.solved = env.buffers.terminated.mean()
            self.since = time.perf_counter()

    def _on_step(self):
        return self.solved < TARGET and self.seconds < self.limit


def sb3_speed(seed):
    """Steps a second in each stretch."""
    model = sb3(TUNED, True, seed).learn(TUNED["memory"])
    speeds = []
    for _ in range(STRETCHES):
        started = time.perf_counter()
        model.learn(STRETCH, reset_num_timesteps=False)
        speeds.append(STRETCH / (time.perf_counter() - started))
    return speeds


def our_speed(seed):
    settings = {"evaluation": {"instances": 1, "every": STRETCH}}
    policy = train("maze", preset="cnn", steps=STRETCHES * STRETCH, seed=seed, settings=settings)
    return STRETCH / np.diff(policy.parts["constructor"].record.curve["seconds"])


def sb3_time(limit, seed):
    sb3(THESIS, False, seed).learn(64)  # compiles and warms up
    watch = UntilTarget(limit)
    sb3(THESIS, False, seed).learn(10**9, callback=watch)
    return watch.seconds, watch.solved


def our_time(seed):
    settings = {"evaluation": {"every": EVALUATE_EVERY}}
    policy = train(
        "maze",
        preset="cnn",
        seed=seed,
        settings=settings,
        callback=lambda row: row["test/solved"] >= TARGET,
    )
    curve = policy.parts["constructor"].record.curve
    return curve["seconds"][-1], curve["test/solved"][-1]


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare_speeds(seeds):
    pairs = np.array([(apart(our_speed, seed), apart(sb3_speed, seed)) for seed in seeds])
    header("Steps a second", "Stowline", "Stable-Baselines3", "Ratio")
    for index, (ours, theirs) in enumerate(pairs.T):
        steps = f"steps {index * STRETCH:,} to {(index + 1) * STRETCH:,}"
        row(steps, interval(ours, 0), interval(theirs, 0), interval(ours / theirs))


def compare_times(seeds, slow_seeds, limit):
    header(f"To {TARGET:.0%} solved", "Seed", "Seconds", "Solved")
    for seed in seeds:
        row("Stowline, preset cnn", seed, *(f"{value:.3f}" for value in apart(our_time, seed)))
    for seed in slow_seeds:
        result = apart(sb3_time, limit, seed)
        row("Stable-Baselines3, thesis's settings", seed, *(f"{value:.3f}" for value in result))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument(
        "--slow-seeds", type=int, default=1, help="for Stable-Baselines3's time to 98%%"
    )
    options.add_argument("--limit", type=float, default=300, help="seconds before that is cut off")
    options.add_argument("--speed-only", action="store_true", help="leave out the time to 98%%")
    options = options.parse_args()
    seeds = range(1, options.seeds + 1)
    compare_speeds(seeds)
    if not options.speed_only:
        compare_times(seeds, range(1, options.slow_seeds + 1), options.limit)
