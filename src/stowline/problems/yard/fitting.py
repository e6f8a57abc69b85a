"""From a user's logs to what training may see, and the beliefs and rule weights fitted to that."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import asdict, replace as changed

from stowline.core.errors import InputError
from stowline.io.dates import stamp
from stowline.problems.yard import departures
from stowline.problems.yard.encoding import encode_weights
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import Log, RiskWeights, Seen, YardSettings

FEWEST_RETRIEVALS = 20
MOST_VISITS = 100_000  # trained on, the latest; each environment holds a number for each
TUNING_VISITS, TUNING_SEEDS = 20_000, 4
MARKS = 64
REPLAYS = 4  # of the training weeks, with other tie-breaks, to choose the weights on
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
    """The last weeks of each log are cut off before anything is fitted."""
    pasts, seen = [], list(settings.seen)
    for log in logs:
        ended = log.departures
        kept = int(len(ended) * (1 - settings.verdict_share))
        if kept < FEWEST_RETRIEVALS:
            raise InputError(
                f"{log.name} has {kept} retrievals to train on; it needs {FEWEST_RETRIEVALS}"
            )
        past = log.until(
            ended[kept - 1] if settings.verdict_share else max(ended[-1], log.visits.arrival.max())
        )
        end = max(past.departures[-1], past.visits.arrival.max())
        seen.append(Seen(float(end), tuple(sorted(marks(past))[:MARKS])))
        pasts.append(past)
    longest = max(pasts, key=lambda it: it.size)
    fitted = departures.fit(
        longest, seen[len(settings.seen) + pasts.index(longest)].until, settings.weight_classes_kg
    )
    settings = changed(settings, beliefs=fitted, seen=tuple(seen))
    settings = changed(settings, risk=tune(settings, _latest(longest, TUNING_VISITS)))
    training = [_latest(past, MOST_VISITS) for past in pasts]
    return (
        settings,
        training,
        [_latest(past, TUNING_VISITS) for past in pasts] * -(-REPLAYS // len(pasts)),
    )


def marks(log: Log) -> set[str]:
    """Short hashes of a log's visits, which reveal no container's number.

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
    """The risk rule's weights, one at a time, and the first once more."""
    env = YardEnv(changed(settings, rule="risk", own=(), leader=None), TUNING_SEEDS, 0, [log])
    rows, weights = np.arange(TUNING_SEEDS), asdict(settings.risk)

    def cost(trial: dict[str, float]) -> float:
        env.workspace.weights[:] = encode_weights(RiskWeights(**trial))
        env.reset(rows, np.zeros_like(rows))
        return float(env.state.progress["cost"].sum())

    has_pairs = any(block.paired_bays for block in log.layout.block)
    for name in (*GRID, "waste"):
        if name == "split" and not has_pairs:
            continue
        weights = min((weights | {name: value} for value in GRID[name]), key=cost)
    return RiskWeights(**weights)


def _latest(log: Log, count: int) -> Log:
    if log.size <= count:
        return log
    latest = log.only(
        (log.visits.arrival >= np.sort(log.visits.arrival)[-count]) & (log.visits.stack < 0)
    )
    return replace(latest, name=f"{log.name} from {stamp(latest.start, log.zone)}")
