"""What training may see of a user's logs, and the model and rule weights fitted to that.

A log has three parts. The first is for tuning and PPO. The held-out weeks come next, and choose
among weights. The forecasts are fitted to both. The last is for the verdict of `evaluate` alone.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from stowline.core.errors import InputError
from stowline.core.simulator import Variants
from stowline.io.dates import DAY, stamp, stamps
from stowline.jit.timer import clock
from stowline.problems.yard.dwell.fitting import with_features, with_forecasts
from stowline.problems.yard.encoding import encode_weights
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import Log, RiskWeights, TrainingLog, YardSettings

MIN_RETRIEVALS = 20
MAX_VISITS = 100_000  # Training uses only the latest, since each episode keeps a number for each.
TUNING_VISITS = 20_000
TUNING_SEEDS = 4
NUM_MARKS = 64
# The held-out weeks take this share of the retrievals before the verdict, up to these limits.
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT_RETRIEVALS = 20_000
MAX_HELD_OUT_DAYS = 21
GRID = {
    "waste": (0.05, 0.12, 0.2, 0.3, 0.45, 0.8),
    "haste": (0.0, 0.05, 0.15, 0.35, 0.7),
    "height": (-0.4, -0.2, -0.05, 0.05, 0.2, 0.6),
    "room": (0.0, 0.6, 1.5, 3.0, 6.0),
    "split": (0.0, 0.15, 0.4, 1.0),
}


def prepare(
    settings: YardSettings, logs: Sequence[Log]
) -> tuple[YardSettings, list[Log], list[Log]]:
    """Return the fitted settings, the logs to train on, and those to choose the weights on."""
    settings = with_features(settings, logs)
    pasts = [_before_verdict(log, settings.verdict_share) for log in logs]
    seen = [TrainingLog(_end(past), tuple(sorted(marks(past))[:NUM_MARKS])) for past in pasts]
    longest = max(pasts, key=lambda past: past.size)
    settings = with_forecasts(settings, longest, _end(longest))
    settings = changed(settings, seen=(*settings.seen, *seen))
    return settings, *split(settings, logs)


def split(settings: YardSettings, logs: Sequence[Log]) -> tuple[list[Log], list[Log]]:
    """Return the logs to train on, and the logs in which a policy takes over the held-out weeks."""
    training = []
    validation = []
    for log in logs:
        past = _before_verdict(log, settings.verdict_share)
        first_part = _before_held_out(past)
        training.append(_latest(first_part, MAX_VISITS))
        take_over = float(np.nextafter(_end(first_part), np.inf))
        validation.append(replace(_latest(past, MAX_VISITS), take_over=take_over))
    return training, validation


def count_retrievals(log: Log) -> int:
    """Return the number of retrievals after a policy takes over."""
    return int(np.count_nonzero(log.departures >= log.take_over))


def variants(settings: YardSettings, logs: Sequence[Log], seconds: float | None) -> Variants:
    """Tune the risk rule, and return the settings for a trained policy and for the rules.

    A trained network reads the risk rule's scores, so it keeps the weights that it knows. The
    warm-up is the same under both, so all candidates take over one stock.
    """
    longest = max(logs, key=lambda log: log.size)
    tuned = tune(settings, _latest(longest, TUNING_VISITS), seconds)
    for_policy = changed(settings, tuned_risk=tuned)
    return Variants(for_policy, for_rules=changed(for_policy, risk=tuned))


def marks(log: Log) -> set[str]:
    """Return short hashes of a log's visits, which reveal no container's number.

    They survive another letter case, dropped seconds, and reading the log in another time zone.
    """
    names = [
        name if name.isalnum() else "".join(filter(str.isalnum, name))
        for name in map(str.upper, log.visits.container.tolist())
    ]
    keys = (
        f"{name} {time[:16]}"
        for zone in {None, log.zone}
        for name, time in zip(names, stamps(log.visits.arrival, zone), strict=True)
    )
    return {hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys}


def tune(settings: YardSettings, log: Log, seconds: float | None = None) -> RiskWeights:
    """Return the risk rule's weights, tuned one at a time, and the first once more.

    With a limit of `seconds`, it uses fewer seeds, and then stops early.
    """
    deadline = math.inf if seconds is None else clock() + seconds
    env = YardEnv(changed(settings, rule="risk", own=(), leader=None), TUNING_SEEDS, 0, [log])
    has_pairs = any(block.paired_bays for block in log.layout.block)
    names = [name for name in (*GRID, "waste") if name != "split" or has_pairs]

    def replay(weights: RiskWeights, num_seeds: int) -> float:
        # Where a rule decides, a reset replays the whole log.
        rows = np.arange(num_seeds)
        env.workspace.weights[:] = encode_weights(weights)
        env.reseed(0)
        env.reset(rows, np.zeros_like(rows))
        return float(env.state.progress["cost"][rows].sum())

    best = settings.tuned_risk or settings.risk
    start_time = clock()
    costs = {best: replay(best, 1)}
    seconds_per_seed = (clock() - start_time) * sum(len(GRID[name]) for name in names)
    num_seeds = int(np.clip((deadline - clock()) / max(seconds_per_seed, 1e-9), 1, TUNING_SEEDS))
    if num_seeds > 1:
        costs[best] = replay(best, num_seeds)
    for name in names:
        for weights in (changed(best, **{name: value}) for value in GRID[name]):
            if weights not in costs and clock() < deadline:
                costs[weights] = replay(weights, num_seeds)
        best = min(costs, key=costs.__getitem__)
    return best


def _before_verdict(log: Log, verdict_share: float) -> Log:
    ended = log.departures
    kept = int(len(ended) * (1 - verdict_share))
    if kept < MIN_RETRIEVALS:
        raise InputError(f"{log.name} has {kept} retrievals to train on; it needs {MIN_RETRIEVALS}")
    past = log.until(ended[kept - 1] if verdict_share else _end(log))
    return replace(past, is_for_training=True)


def _before_held_out(past: Log) -> Log:
    ended = past.departures
    held_out = min(math.ceil(HELD_OUT_SHARE * len(ended)), MAX_HELD_OUT_RETRIEVALS)
    return past.until(max(ended[-held_out - 1], ended[-1] - MAX_HELD_OUT_DAYS * DAY))


def _end(log: Log) -> float:
    """Return the time of the log's last arrival or departure."""
    return float(max(log.departures[-1], log.visits.arrival.max()))


def _latest(log: Log, count: int) -> Log:
    """Return the log with its latest `count` arrivals, and the containers that those meet."""
    if log.size <= count:
        return log
    begin = np.sort(log.visits.arrival)[-count]
    latest = log.only(log.visits.departure >= begin)
    return replace(latest, name=f"{log.name} from {stamp(begin, log.zone)}")
