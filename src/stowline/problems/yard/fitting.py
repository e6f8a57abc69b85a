"""What training may see of a user's logs, and the model and rule weights fitted to that."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from stowline.core.errors import InputError
from stowline.io.dates import stamp
from stowline.problems.yard.dwell.fitting import with_features, with_forecasts
from stowline.problems.yard.encoding import encode_weights
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import Log, RiskWeights, TrainingLog, YardSettings

MIN_RETRIEVALS = 20
MAX_VISITS = 100_000  # Training uses only the latest, since each episode keeps a number for each.
TUNING_VISITS = 20_000
TUNING_SEEDS = 4
NUM_MARKS = 64
NUM_REPLAYS = 4  # The weights are chosen on this many replays, each with other tie-breaks.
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
    """Return the fitted settings, the logs to train on, and those to choose the weights on.

    The last weeks of each log are cut off before anything is fitted.
    """
    settings = with_features(settings, logs)
    pasts = [_before_verdict(log, settings.verdict_share) for log in logs]
    seen = [TrainingLog(_end(past), tuple(sorted(marks(past))[:NUM_MARKS])) for past in pasts]
    longest = max(pasts, key=lambda past: past.size)
    settings = with_forecasts(settings, longest, _end(longest))
    settings = changed(settings, seen=(*settings.seen, *seen))
    settings = changed(settings, risk=tune(settings, _latest(longest, TUNING_VISITS)))
    training = [_latest(past, MAX_VISITS) for past in pasts]
    validation = [_latest(past, TUNING_VISITS) for past in pasts]
    return settings, training, validation * math.ceil(NUM_REPLAYS / len(pasts))


def marks(log: Log) -> set[str]:
    """Return short hashes of a log's visits, which reveal no container's number.

    They survive another letter case, dropped seconds, and reading the log in another time zone.
    """
    pairs = zip(log.visits.container.tolist(), log.visits.arrival.tolist(), strict=True)
    keys = (
        f"{''.join(filter(str.isalnum, name.upper()))} {stamp(time, zone)[:16]}"
        for name, time in pairs
        for zone in {None, log.zone}
    )
    return {hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys}


def tune(settings: YardSettings, log: Log) -> RiskWeights:
    """Return the risk rule's weights, tuned one at a time, and the first once more."""
    env = YardEnv(changed(settings, rule="risk", own=(), leader=None), TUNING_SEEDS, 0, [log])
    rows = np.arange(TUNING_SEEDS)

    def cost(weights: RiskWeights) -> float:
        # Where a rule decides, a reset replays the whole log.
        env.workspace.weights[:] = encode_weights(weights)
        env.reset(rows, np.zeros_like(rows))
        return float(env.state.progress["cost"].sum())

    best = settings.risk
    has_pairs = any(block.paired_bays for block in log.layout.block)
    for name in (*GRID, "waste"):
        if name != "split" or has_pairs:
            best = min((changed(best, **{name: value}) for value in GRID[name]), key=cost)
    return best


def _before_verdict(log: Log, verdict_share: float) -> Log:
    ended = log.departures
    kept = int(len(ended) * (1 - verdict_share))
    if kept < MIN_RETRIEVALS:
        raise InputError(f"{log.name} has {kept} retrievals to train on; it needs {MIN_RETRIEVALS}")
    past = log.until(ended[kept - 1] if verdict_share else _end(log))
    return replace(past, is_for_training=True)


def _end(log: Log) -> float:
    """Return the time of the log's last arrival or departure."""
    return float(max(log.departures[-1], log.visits.arrival.max()))


def _latest(log: Log, count: int) -> Log:
    """Return the log with only about its latest `count` arrivals."""
    if log.size <= count:
        return log
    is_recent = log.visits.arrival >= np.sort(log.visits.arrival)[-count]
    latest = log.only(is_recent & (log.visits.stack < 0))
    return replace(latest, name=f"{log.name} from {stamp(latest.start, log.zone)}")
