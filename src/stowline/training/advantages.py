"""Advantage estimators, which say how much better an action turned out than expected.

`gae` takes the expectation from a critic. `paired` takes it from copies of the environment that
met the same future and acted differently.
"""

import numpy as np


def gae(
    reward: np.ndarray,
    value: np.ndarray,
    bootstrap: np.ndarray,
    done: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """Return the generalised advantage estimates (Schulman and others 2016).

    All arrays, the result included, have the shape (steps, envs).

    Args:
        reward: The reward that followed each action.
        value: The critic's value of the observation in which the action was taken.
        bootstrap: The value of what follows a step that is the last of its episode or of the
            rollout. It is 0 after a termination.
        done: Whether the step terminated or truncated its episode.
        discount: The discount factor for one step, gamma.
        gae_lambda: Trades bias, at 0, for variance, at 1.
    """
    num_steps, num_envs = reward.shape
    advantage = np.zeros_like(reward)
    next_value = bootstrap[-1]
    next_advantage = np.zeros(num_envs)
    for step in reversed(range(num_steps)):
        # After an ending, the buffer's next step belongs to another episode.
        next_value = np.where(done[step], bootstrap[step], next_value)
        next_advantage = np.where(done[step], 0.0, next_advantage)
        td_error = reward[step] + discount * next_value - value[step]
        advantage[step] = td_error + discount * gae_lambda * next_advantage
        next_value = value[step]
        next_advantage = advantage[step]
    return advantage


def paired(
    reward: np.ndarray,
    event: np.ndarray,
    account: np.ndarray,
    finished: np.ndarray,
    group_size: int,
    discount: float,
) -> np.ndarray:
    """Return each decision's return minus the mean return of its group, of shape (steps, envs).

    A group is `group_size` neighbouring environments, called clones. They start the rollout in one
    state and with one random stream, so they meet the same future and differ only in the actions
    that they sample. Subtracting the group's mean therefore cancels the luck that they share. This
    is the method of common random numbers, and the mean is a shared baseline as in POMO or GRPO.

    Clones are compared event by event, and not step by step. An event is something that happens to
    every clone, such as the departure of a container. One clone may need three decisions for it and
    another only one, so the same step can find them at different events. All of a clone's decisions
    in one event and account get the same advantage.

    An account is a part of the state that decisions elsewhere do not affect, such as the blocks of
    a yard that take one kind of container. A decision's reward goes to its own account, and its
    return counts only that account, which leaves out the noise of the others.

    Unless `Env.ledger` says otherwise, each step is an event and there is one account. The result
    is then the discounted reward-to-go minus its mean over the group.

    For example, take two clones and no discount. Over events 0 and 1, the first earns -2 and 0, and
    the second earns 0 and -4. From event 0 on, their returns are -2 and -4, so their decisions in
    event 0 have the advantages 1 and -1. In event 1, the advantages are 2 and -2.

    Args:
        reward: The reward that followed each decision, of shape (steps, envs).
        event: The event of each decision, of shape (steps + 1, envs). It never falls from one step
            to the next. The last row gives the event at which each clone stopped.
        account: The account of each decision, numbered from 0, of the same shape as `event`.
        finished: Whether each clone's episode ended during the rollout, of shape (envs,).
        group_size: The number of clones in a group.
        discount: The discount factor for one event.
    """
    num_envs = reward.shape[1]
    # Events count from the start of the rollout, when all clones of a group are at the same one.
    event = event - event[0]
    num_events = event.max() + 1
    num_accounts = account.max() + 1

    # The rollout stops some clones at an earlier event than others. A fair comparison counts only
    # the events that the whole group has completed, so decisions in later ones get an advantage of
    # 0. A finished clone has nothing left to earn, and has thus completed every event.
    num_completed = np.where(finished, num_events, event[-1])
    horizon = num_completed.reshape(-1, group_size).min(axis=1).repeat(group_size)
    counted_reward = np.where(event[:-1] < horizon, reward, 0.0)

    # Add up what each clone earned in each event and account. An extra event of zeros ends the sum.
    returns = np.zeros((num_events + 1, num_envs, num_accounts))
    entry_of_decision = (event[:-1], np.arange(num_envs), account[:-1])
    np.add.at(returns, entry_of_decision, counted_reward)

    # Turn those rewards into the discounted return from each event onwards.
    for index in reversed(range(num_events)):
        returns[index] += discount * returns[index + 1]

    by_group = returns.reshape(len(returns), -1, group_size, num_accounts)
    baseline = by_group.mean(axis=2).repeat(group_size, axis=1)
    return (returns - baseline)[entry_of_decision]


def standardise(advantage: np.ndarray) -> np.ndarray:
    """Return a minibatch's advantages with mean 0 and deviation 1. A single one stays as it is."""
    if len(advantage) < 2:
        return advantage
    return (advantage - advantage.mean()) / (advantage.std() + 1e-8)


class RewardNormaliser:
    """The running standard deviation of the discounted returns, by which rewards are divided.

    This is the reward scaling of Stable-Baselines3's `VecNormalize`, without its clipping.

    Attributes:
        moments: The count, the mean and the variance of all discounted returns so far.
        returns: The discounted sum of rewards in each episode under way, of shape (envs,).
    """

    def __init__(self, num_envs: int):
        self.moments = np.zeros(3)
        self.returns = np.zeros(num_envs)

    def update(self, reward: np.ndarray, done: np.ndarray, discount: float) -> float:
        """Take in a rollout, and return the standard deviation so far, or 1 if that is 0.

        `reward` and `done` have the shape (steps, envs).
        """
        returns = np.empty_like(reward)
        for step in range(len(reward)):
            returns[step] = discount * self.returns + reward[step]
            self.returns[:] = returns[step] * ~done[step]

        # This merges the moments of two samples (Chan and others 1979).
        old_count, old_mean, old_variance = self.moments
        count = old_count + returns.size
        new_share = returns.size / count
        delta = returns.mean() - old_mean
        mean = old_mean + new_share * delta
        variance = (1 - new_share) * (old_variance + new_share * delta**2)
        variance += new_share * returns.var()
        self.moments[:] = (count, mean, variance)
        return float(np.sqrt(variance)) or 1.0
