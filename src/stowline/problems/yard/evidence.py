"""Which part of a log is scored, and what is counted there."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.core.replay import Tally
from stowline.core.rng import stream
from stowline.io.dates import DAY, HOUR, stamp
from stowline.problems.yard import check, fitting, simulator
from stowline.problems.yard.instance import MODES, Log, Revisions, YardSettings
from stowline.problems.yard.io.files import too_exact

WARM_UP_DAYS, WARM_UP_SHARE = 7.0, 0.25  # the default is the lesser
HIDDEN_SHARE, ROLLED_SHARE = 0.25, 0.15
NEVER = 1e4 * DAY


def verdict(log: Log, *settings: YardSettings) -> tuple[Log, list[str]]:
    departures, notes = log.departures, []
    if not len(departures):
        raise InputError(f"{log.name} has no retrieval to score")
    seen = [it for each in settings for it in each.seen]
    marks = fitting.marks(log) if seen else set()
    cut = max((it.until for it in seen if marks.intersection(it.marks)), default=None)
    if cut is not None and cut >= departures[-1]:
        notes.append(f"Warning: the policy was trained on all of {log.name}, so this flatters it.")
        cut = None
    begin = departures[0] if cut is None else np.nextafter(cut, np.inf)
    days = min(WARM_UP_DAYS, WARM_UP_SHARE * (departures[-1] - begin) / DAY)
    days = round(days, 1) if log.warm_up_days is None else log.warm_up_days
    log = replace(log, take_over=-np.inf if cut is None else begin, scored_from=begin + days * DAY)
    if log.scored_from > departures[-1]:
        raise InputError(f"{log.name} has no retrieval after a warm-up of {days:g} days")
    origin = (
        "starts from the log's own stock"
        if cut is None
        else f"takes over one stock at {stamp(cut, log.zone)}, where training stopped"
    )
    notes.append(
        f"{log.name}: every method {origin}. After a warm-up of {days:g} days, scoring runs from "
        f"{stamp(round(log.scored_from), log.zone)} to {stamp(departures[-1], log.zone)}."
    )
    if weight := log.layout.crane.weight:
        notes.append(f"Each crane minute counts as {weight:g} relocations in these figures.")
    if note := too_exact(log.visits):
        notes.append(f"Warning: in {log.name}, {note}.")
    return log, notes


def tally(log: Log, moves: Iterable[Mapping[str, Any]]) -> Tally:
    blocks = {block.name: block.slots for block in log.layout.block}
    stacks = log.layout.stacks()
    held = Counter(stacks[stack][0] for stack in log.visits.stack.tolist() if stack >= 0)
    fullest, filled, hourly = Counter[str](), Counter[str](), Counter[tuple[str, float]]()
    since, seconds, dug, jobs = dict.fromkeys(blocks, log.scored_from), 0.0, 0.0, []
    weight = log.layout.crane.weight / 60
    for time, visit, kind, block, crane in check.walk(log, moves):
        if time >= log.scored_from:
            filled[block] += held[block] * (time - since[block])  # type: ignore[assignment]
            since[block], seconds, fullest[block] = (
                time,
                seconds + crane,
                max(fullest[block], held[block]),
            )
            hourly[block, time // HOUR] += 1
            dug += (kind == "relocate") + weight * crane
            if kind == "retrieve":
                jobs.append((visit, dug, block))
                dug = 0.0
        held[block] += (kind == "place") - (kind == "retrieve")
    end, details = max(since.values()), {}
    for name, slots in blocks.items():
        mean = (filled[name] + held[name] * (end - since[name])) / max(end - log.scored_from, 1)
        peak = max((count for (there, _), count in hourly.items() if there == name), default=0)
        details[f"block {name}: mean occupancy, %"] = 100 * mean / slots
        details[f"block {name}: peak occupancy, %"] = 100 * max(fullest[name], held[name]) / slots
        details[f"block {name}: peak moves an hour"] = peak
    return _tally(log, jobs, {"crane hours": seconds / HOUR}, details)


def recorded(log: Log) -> Tally | None:
    """A rehandle is charged to the next retrieval from its block, or else to the next of all.

    A move log does not say how the cranes travelled, so it cannot be costed with their time.
    """
    if not log.moves or log.layout.crane.weight:
        return None
    boxes = check.boxes_of(log)
    ground, breaches, housekeeping = check.stocked(log, boxes), 0, 0
    jobs, digs = list[list[Any]](), []
    for time, visit, kind, slot in log.moves:
        box, scored = boxes[visit], time >= log.scored_from
        block = ground.places.get(box.container, slot or ("unknown",))[0]
        if kind == "retrieve" or slot is None:
            ground.take(box.container)
        else:
            breaches += scored and bool(ground.breaches(box, slot[:3], kind == "relocate"))
            ground.put(box, slot[:3])
        housekeeping += scored and kind == "housekeeping"
        if scored and kind == "retrieve":
            jobs.append([visit, 0, block])
        elif scored and kind == "relocate":
            digs.append((len(jobs), block))
    by_block = {
        name: [at for at, job in enumerate(jobs) if job[2] == name]
        for name in {it[1] for it in digs}
    }
    for position, block in digs:
        later = by_block[block][bisect_left(by_block[block], position) :][:1]
        jobs[later[0] if later else min(position, len(jobs) - 1)][1] += 1
    jobs.sort(key=lambda job: (log.visits.departure[job[0]], job[0]))
    return _tally(log, jobs, {"housekeeping moves": housekeeping, "breaches": breaches}, {})


def _tally(log: Log, jobs: list[Any], totals: dict[str, float], details: dict[str, float]) -> Tally:
    visit, dug, block = map(np.array, zip(*jobs, strict=True))
    days = (log.visits.departure[visit] - log.scored_from) / DAY
    week = (days // 7).astype(int)
    weeks = [stamp(log.scored_from + 7 * DAY * at, log.zone)[:10] for at in range(week.max() + 1)]
    groups = {
        "week": np.array(weeks)[week],
        "block": block,
        "outbound mode": np.array(MODES)[log.visits.mode[visit]],
    }
    return Tally(days, dug.astype(float), groups, totals, details)


def hindsight(log: Log) -> Log:
    planned = np.minimum(log.visits.departure, log.departures[-1] + NEVER)
    return replace(
        log, visits=log.visits._replace(planned=planned), revisions=Revisions(), clairvoyant=True
    )


def stresses(log: Log, seed: int) -> dict[str, Log]:
    if not np.isfinite(log.visits.planned).any() and log.revisions.is_appointment.all():
        return {}
    rng, visits = stream(seed, "stress"), log.visits
    # Without a call, each planned departure stands for one.
    calls, call = np.unique(
        np.where(visits.call == "", visits.planned.astype(str), visits.call), return_inverse=True
    )
    planned = np.isfinite(visits.planned)
    planned[log.revisions.visit[~log.revisions.is_appointment]] = True
    hidden = (rng.permutation(len(calls)) < HIDDEN_SHARE * len(calls))[call] & planned
    stressed = {f"{HIDDEN_SHARE:.0%} of calls hidden": simulator.hide(log, hidden)}
    if (rolled := simulator.roll_over(log, rng.random(log.size) < ROLLED_SHARE)) is not log:
        stressed[f"up to {ROLLED_SHARE:.0%} of bookings rolled over"] = rolled
    return stressed
