"""Decide which part of a log is scored, and count what happens there."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.core.evaluator import Occupancy, Period, Tally
from stowline.core.rng import stream
from stowline.core.words import counted
from stowline.io.dates import DAY, HOUR, stamp
from stowline.problems.yard import check, fitting, operated, simulator
from stowline.problems.yard.dwell import leaks
from stowline.problems.yard.ground import BAY_HAS_ROOM
from stowline.problems.yard.instance import MODES, Log, Revisions, YardSettings
from stowline.problems.yard.io import features
from stowline.problems.yard.io.checks import too_exact
from stowline.problems.yard.layout import OVERFLOW_COST
from stowline.problems.yard.occupancy import Meters, Transfers, measure
from stowline.problems.yard.pools import NO_POOL, pool_numbers
from stowline.problems.yard.steps import OUTSIDE, Kind, Steps, block_numbers, crane_seconds

WARM_UP_DAYS = 7.0
WARM_UP_SHARE = 0.25  # The default warm-up takes at most this share of the period.
HIDDEN_SHARE = 0.25
ROLLED_SHARE = 0.15
LOCATED_SHARE = 0.9  # A move log shows occupancy if it gives a block for this share of retrievals.
NEVER = 1e4 * DAY
EXPLANATIONS = {
    "policy": "The learned policy picks among the stacks that the rules propose.",
    "random": "This rule takes any legal stack.",
    "lowest": "This rule takes the lowest legal stack.",
    "category": "This rule stacks containers of one call, port and weight class together.",
    "minmax": "This rule takes the stack whose first departure is due soonest after its own.",
    "reshuffles": "This rule takes the stack with the fewest containers that should leave earlier.",
    "risk": "This rule takes the stack where blocking is least likely, and avoids wasting room.",
}
BAY_LEFT = "a rehandle left a bay that still had room"
# The checker's words for these breaches name a bay or a container, which would split one kind.
BREACH_KINDS = {
    r"bay \d+ is not for .*": "the bay is not for containers of that length",
    r"it would stand too close to .*": "it stood too close to dangerous goods",
    BAY_HAS_ROOM: BAY_LEFT,
    "its own block still has room": "a rehandle left a block that still had room",
}


def about_moves(logs: Sequence[Log]) -> str:
    """Return the sentences that say which moves the verdict counts."""
    text = "An extra move is a relocation, which lifts a container out of the way of another"
    if any(log.layout.housekeeping for log in logs):
        text += ", or a housekeeping move in a crane's idle time"
    return f"{text}. A container that finds no slot and overflows counts as {OVERFLOW_COST} moves."


def verdict(log: Log, *settings: YardSettings) -> tuple[Log, list[str]]:
    """Return the log, set to be scored only where training has not seen it, and notes on that."""
    departures = log.departures
    if not len(departures):
        raise InputError(f"{log.name} has no retrieval to score")
    leaks.check(log)
    notes = [f"Warning: {unused}." for part in settings if (unused := features.unused(log, part))]
    cut = _end_of_training(log, settings)
    if cut is not None and cut >= departures[-1]:
        notes.append(f"Warning: the policy was trained on all of {log.name}, so this flatters it.")
        cut = None
    if cut is None:
        begin = departures[0]
        take_over = -np.inf
        origin = "starts from the log's own stock"
    else:
        begin = np.nextafter(cut, np.inf)
        take_over = begin
        origin = f"takes over one stock at {stamp(cut, log.zone)}, where training stopped"
    days = log.warm_up_days
    if days is None:
        days = round(min(WARM_UP_DAYS, WARM_UP_SHARE * (departures[-1] - begin) / DAY), 1)
    log = replace(log, take_over=take_over, scored_from=float(begin + days * DAY))
    if log.scored_from > departures[-1]:
        raise InputError(f"{log.name} has no retrieval after a warm-up of {days:g} days")
    notes.append(
        f"{log.name}: every method {origin}. After a warm-up of {days:g} days, scoring runs from "
        f"{stamp(round(log.scored_from), log.zone)} to {stamp(departures[-1], log.zone)}."
    )
    return log, [*notes, *_notes(log)]


def _end_of_training(log: Log, settings: Iterable[YardSettings]) -> float | None:
    """Return the time up to which a policy was trained on this log, if it was."""
    trained_on = [seen for part in settings for seen in part.seen]
    marks = fitting.marks(log) if trained_on else set()
    return max((seen.until for seen in trained_on if marks.intersection(seen.marks)), default=None)


def _notes(log: Log) -> list[str]:
    """Return what a reader must know about the costs and about how the log was read."""
    notes = [
        "A container with no legal slot goes to the overflow area, "
        f"which counts as {OVERFLOW_COST} relocations in these figures "
        "and is no part of the occupancy."
    ]
    if log.layout.housekeeping:
        notes.append(
            "Housekeeping moves count as extra moves, but not as relocations. "
            "'all moves' adds them to the placements, relocations and retrievals."
        )
    if log.layout.pool:
        on_arrival, _ = pool_numbers(log)
        notes.append(
            f"{np.mean(on_arrival != NO_POOL):.0%} of the visits arrive as members of a pool, "
            "and every method may take another member."
        )
    if weight := log.layout.crane.weight:
        notes.append(
            f"Each crane minute counts as {weight:g} relocations in the relocations per retrieval, "
            "and adds nothing to the extra moves."
        )
        if log.moves:
            notes.append("'as operated' is left out, because a move log gives no crane times.")
    if note := too_exact(log.visits):
        notes.append(f"Warning: in {log.name}, {note}.")
    return [*notes, *log.notes]


def tally(log: Log, moves: Iterable[Mapping[str, Any]]) -> Tally:
    """Check a replay, and share out the cost of its scored part among the retrievals.

    An overflow is charged to its own container's retrieval if the log has that. Everything else is
    charged to the next retrieval, or after the last one to that.
    """
    steps = check.verify(log, moves)
    meters = measure(log, Transfers.of(log, steps), start=max(log.scored_from, steps.time[0]))
    is_scored = steps.time >= log.scored_from
    seconds = crane_seconds(log, steps)[is_scored]
    scored = steps.where(is_scored)
    is_relocation = scored.kind == Kind.RELOCATE
    is_housekeeping = scored.kind == Kind.HOUSEKEEPING
    totals: dict[str, float] = {
        "relocations": int(is_relocation.sum()),
        "overflows": int(scored.overflows.sum()),
    }
    if log.layout.housekeeping:
        totals["housekeeping moves"] = int(is_housekeeping.sum())
        totals["all moves"] = len(scored.kind)
    totals["crane hours"] = float(seconds.sum() / HOUR)
    details = _occupancy_details(meters) | _peak_moves(log, scored)
    if log.layout.pool:
        details["substitutions"] = int((scored.instead_of >= 0).sum())
    step_costs = is_relocation + log.layout.crane.weight / 60 * seconds * ~is_housekeeping
    costs = _charge(log, scored, step_costs)
    extra_moves = _charge(log, scored, is_relocation | is_housekeeping)
    return _tally(log, costs, extra_moves, _blocks_left(log, scored))._replace(
        totals=totals, details=details, occupancy=_occupancy(meters)
    )


def _charge(log: Log, steps: Steps, costs: np.ndarray) -> np.ndarray:
    """Return what each visit's retrieval bears of the steps' costs and of the overflows."""
    is_retrieval = steps.kind == Kind.RETRIEVE
    retrievals = np.append(steps.booking[is_retrieval], _jobs(log)[-1])
    next_retrieval = retrievals[is_retrieval.cumsum() - is_retrieval]
    leaves = np.isfinite(log.visits.departure[steps.booking])
    overflowed = np.where(leaves, steps.booking, next_retrieval)[steps.overflows]
    overflows = np.bincount(overflowed, minlength=log.size)
    return np.bincount(next_retrieval, costs, log.size) + OVERFLOW_COST * overflows


def _blocks_left(log: Log, steps: Steps) -> np.ndarray:
    """Return the name of the block from which each scored retrieval is made."""
    retrievals = steps.where(steps.kind == Kind.RETRIEVE)
    blocks = np.full(log.size, OUTSIDE)
    blocks[retrievals.booking] = block_numbers(log.layout, retrievals.origin)
    names = np.array([*(block.name for block in log.layout.block), "overflow area"])
    return names[blocks[_jobs(log)]]


def _peak_moves(log: Log, steps: Steps) -> dict[str, float]:
    origin = block_numbers(log.layout, steps.origin)
    target = block_numbers(log.layout, steps.target)
    # A move within a block counts once there.
    blocks = np.concatenate([origin, np.where(target == origin, OUTSIDE, target)])
    hours = np.tile(steps.time // HOUR, 2).astype(np.int64)
    num_blocks = len(log.layout.block)
    keys, counts = np.unique((hours * num_blocks + blocks)[blocks != OUTSIDE], return_counts=True)
    peaks = np.zeros(num_blocks, int)
    np.maximum.at(peaks, keys % num_blocks, counts)
    return {
        f"block {block.name}: peak moves an hour": peak
        for block, peak in zip(log.layout.block, peaks.tolist(), strict=True)
    }


def recorded(log: Log) -> Tally | None:
    """Return the tally of what the terminal really did, if the log is a move log.

    A move log does not say how the cranes travelled, so it cannot be costed with their time.
    """
    if not log.moves or log.layout.crane.weight:
        return None
    jobs = _jobs(log)
    rehandles, blocks, meters = operated.follow(log, jobs)
    scored_kinds = Counter(move.kind for move in log.moves if move.time >= log.scored_from)
    breaches = _by_kind(operated.count_breaches(log))
    totals = {
        "relocations": scored_kinds["relocate"],
        "overflows": 0,
        "housekeeping moves": scored_kinds["housekeeping"],
        "breaches": breaches.total(),
    }
    extra_moves = rehandles
    # A replay that may not keep house gets no credit for sparing the terminal's housekeeping.
    if log.layout.housekeeping:
        totals["all moves"] = scored_kinds.total()
        extra_moves = rehandles + _recorded_housekeeping(log, jobs)
    labels = np.array([blocks.get(visit, "unknown") for visit in jobs.tolist()])
    result = _tally(log, rehandles, extra_moves, labels)._replace(
        totals=totals,
        caveat=_caveat(log, scored_kinds["housekeeping"], breaches),
        breaches=breaches,
    )
    located = sum(blocks.get(visit) in meters.blocks for visit in jobs.tolist())
    if located < LOCATED_SHARE * len(jobs):
        return result
    return result._replace(details=_occupancy_details(meters), occupancy=_occupancy(meters))


def _recorded_housekeeping(log: Log, jobs: np.ndarray) -> np.ndarray:
    """Return the scored housekeeping moves of a move log, each charged to the next retrieval."""
    times = np.array([move.time for move in log.moves if move.kind == "housekeeping"])
    following = np.searchsorted(log.visits.departure[jobs], times[times >= log.scored_from])
    return np.bincount(jobs[np.minimum(following, len(jobs) - 1)], minlength=log.size)


def _by_kind(breaches: Counter[str]) -> Counter[str]:
    """Return the counts of the checker's breaches, added up by their kind."""
    kinds = Counter[str]()
    for breach, count in breaches.items():
        matches = (kind for pattern, kind in BREACH_KINDS.items() if re.fullmatch(pattern, breach))
        kinds[next(matches, breach)] += count
    return kinds


def _caveat(log: Log, housekeeping_moves: int, breaches: Counter[str]) -> str:
    """Return why the recorded result and a replay's cannot simply be compared."""
    caveat = "Only the moves that the log records are counted."
    if housekeeping_moves and not log.layout.housekeeping:
        moves = counted(housekeeping_moves, "housekeeping move")
        caveat += f" The count leaves out {moves}, since the replay makes none."
    if not breaches:
        return caveat
    [(commonest, count)] = breaches.most_common(1)
    cases = "each time" if len(breaches) == 1 else f"in {counted(count, 'case')}"
    caveat += (
        " The replay keeps rules of the layout that "
        f"{counted(breaches.total(), 'recorded move')} broke, {cases} because {commonest}."
    )
    if commonest == BAY_LEFT:
        caveat += (
            " If the terminal allows that, put relocate_within_bay = false at the top of the "
            "layout."
        )
    return caveat


def _jobs(log: Log) -> np.ndarray:
    """Return the visits whose retrievals are scored, in an order that all methods share."""
    departure = log.visits.departure
    scored = np.flatnonzero(np.isfinite(departure) & (departure >= log.scored_from))
    return scored[np.argsort(departure[scored], kind="stable")]


def _tally(log: Log, costs: np.ndarray, moves: np.ndarray, blocks: np.ndarray) -> Tally:
    """Return a tally without totals.

    The costs and the extra moves are given for each visit, and the blocks for each scored one.
    """
    jobs = _jobs(log)
    start = log.scored_from if np.isfinite(log.scored_from) else log.departures[0]
    days = (log.visits.departure[jobs] - start) / DAY
    weeks = (days // 7).astype(int)
    first_days = [stamp(start + 7 * DAY * week, log.zone)[:10] for week in range(weeks.max() + 1)]
    groups = {
        "week": np.array(first_days)[weeks],
        "block": blocks,
        "outbound mode": np.array(MODES)[log.visits.mode[jobs]],
    }
    period = Period(_date(log, start), _date(log, log.departures[-1]), float(days[-1]))
    return Tally(days, costs[jobs], moves[jobs], period, groups, totals={}, details={})


def _date(log: Log, time: float) -> date:
    return date.fromisoformat(stamp(time, log.zone)[:10])


def _occupancy(meters: Meters) -> Occupancy:
    return Occupancy(meters.yard.mean, meters.yard.peak, f"{meters.yard.capacity:,} TEU")


def _occupancy_details(meters: Meters) -> dict[str, float]:
    blocks = {f"block {name}": meter for name, meter in meters.blocks.items()}
    details = {}
    for label, meter in {"yard": meters.yard, **blocks}.items():
        details[f"{label}: mean occupancy, %"] = 100 * meter.mean
        details[f"{label}: peak occupancy, %"] = 100 * meter.peak
    return details


def beginning(log: Log, size: int) -> Log:
    """Return the log up to about its first `size` arrivals, besides any starting stock.

    It reaches at least to the first retrieval, so that there is something to score.
    """
    arrivals = np.sort(log.visits.arrival[log.visits.stack < 0])
    if size >= len(arrivals):
        return log
    return log.until(max([arrivals[size - 1], *log.departures[:1]]))


def hindsight(log: Log) -> Log:
    """Return the log with every departure known on arrival."""
    planned = np.minimum(log.visits.departure, log.departures[-1] + NEVER)
    visits = log.visits._replace(planned=planned)
    return replace(log, visits=visits, revisions=Revisions(), clairvoyant=True)


def stresses(log: Log, seed: int) -> dict[str, Log]:
    """Return copies of the log in which less is known of departures, by their descriptions."""
    visits = log.visits
    has_plan = np.isfinite(visits.planned)
    has_plan[log.revisions.visit[~log.revisions.is_appointment]] = True
    if not has_plan.any():
        return {}
    rng = stream(seed, "stress")
    # Without a call, each planned departure stands for one.
    call_names = np.where(visits.call == "", visits.planned.astype(str), visits.call)
    calls, call = np.unique(call_names, return_inverse=True)
    hidden_calls = rng.permutation(len(calls)) < HIDDEN_SHARE * len(calls)
    hidden = simulator.hide(log, hidden_calls[call] & has_plan)
    stressed = {f"{HIDDEN_SHARE:.0%} of calls hidden": hidden}
    rolled = simulator.roll_over(log, rng.random(log.size) < ROLLED_SHARE)
    if rolled is not log:
        stressed[f"up to {ROLLED_SHARE:.0%} of bookings rolled over"] = rolled
    return stressed
