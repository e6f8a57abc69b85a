"""How much better an action turned out than expected: by a critic, or by comparing clones."""

import numpy as np


def gae(
    reward: np.ndarray,
    value: np.ndarray,
    bootstrap: np.ndarray,
    ended: np.ndarray,
    discount: float,
    smoothing: float,
) -> np.ndarray:
    """Generalised advantage estimation (Schulman and others 2016), on (steps, envs) arrays.

    `bootstrap` stands in for the next value where an episode ended, and after the last step.
    Both kinds of ending cut the sum.
    """
    advantage = np.zeros_like(reward)
    next_value, running = bootstrap[-1], np.zeros(reward.shape[1])
    for t in reversed(range(len(reward))):
        surprise = reward[t] + discount * np.where(ended[t], bootstrap[t], next_value) - value[t]
        running = advantage[t] = surprise + discount * smoothing * ~ended[t] * running
        next_value = value[t]
    return advantage


def paired(
    reward: np.ndarray,
    event: np.ndarray,
    account: np.ndarray,
    finished: np.ndarray,
    group: int,
    discount: float,
) -> np.ndarray:
    """A clone's discounted reward from an event on, minus its group's mean, in one account.

    Clones start from one state and share a future, so its noise cancels. `event` and `account`
    have one more step than `reward`. Events that some unfinished clone has not completed are
    left out for its whole group: their advantage is 0.
    """
    envs = reward.shape[1]
    event = event - event[0]
    reached = np.where(finished, event.max() + 1, event[-1])
    horizon = reached.reshape(-1, group).min(1).repeat(group)
    cell = (event[:-1], np.arange(envs), account[:-1])
    earned = np.zeros((event.max() + 2, envs, account.max() + 1))
    np.add.at(earned, cell, reward * (event[:-1] < horizon))
    for at in reversed(range(len(earned) - 1)):
        earned[at] += discount * earned[at + 1]
    mean = earned.reshape(len(earned), -1, group, earned.shape[2]).mean(2).repeat(group, axis=1)
    return (earned - mean)[cell]


class RewardScale:
    """The running deviation of discounted returns. Dividing by it shifts and clips nothing."""

    def __init__(self, envs: int, moments: tuple[float, float, float] = (0.0, 0.0, 0.0)):
        self.moments = np.array(moments)  # count, mean, variance
        self.returns = np.zeros(envs)

    def update(self, reward: np.ndarray, ended: np.ndarray, discount: float) -> float:
        seen = np.empty_like(reward)
        for t in range(len(reward)):
            seen[t] = discount * self.returns + reward[t]
            self.returns[:] = seen[t] * ~ended[t]
        count, mean, variance = self.moments
        share, shift = seen.size / (count + seen.size), seen.mean() - mean
        variance = (1 - share) * (variance + share * shift**2) + share * seen.var()
        self.moments[:] = count + seen.size, mean + share * shift, variance
        return float(np.sqrt(variance)) or 1.0


def standardise(advantage: np.ndarray) -> np.ndarray:
    """A minibatch of one has no deviation, and is left as it is."""
    if len(advantage) < 2:
        return advantage
    return (advantage - advantage.mean()) / (advantage.std() + 1e-8)
