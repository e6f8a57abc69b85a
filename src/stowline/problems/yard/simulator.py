"""Simulate a terminal: its blocks, the containers that it takes, and what it knows of them."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard.instance import TRUCK, UNKNOWN, Log, Revisions, Visits, YardSettings
from stowline.problems.yard.layout import SHORT_FT, Block, Layout
from stowline.problems.yard.traffic import LEAD_WEEKS, START, WEEK, Zone, draw_traffic

GENERAL_CARGO = {"dry": 0.86, "empty": 0.14}
ZONES = (
    Zone("A", (20,), GENERAL_CARGO, 0.33),
    Zone("B", (40, 45), GENERAL_CARGO, 0.49),
    Zone("R", (40,), {"reefer": 1.0}, 0.10),
    Zone("D", (20,), {"dangerous": 1.0}, 0.08),
)
PAIRED_ZONES = (
    Zone("A", (20, 40, 45), GENERAL_CARGO, 0.82),
    Zone("R", (20, 40), {"reefer": 1.0}, 0.10),
    Zone("D", (20, 40), {"dangerous": 1.0}, 0.08),
)
SHORT_SHARE = 0.4  # With paired bays, this share of the containers is 20 ft long by default.
# These weigh the containers that leave by vessel, by train and by truck.
MOSTLY_BY_VESSEL = (18, 5, 7)
MOSTLY_BY_TRUCK = (12, 2, 16)
MOST_BAYS = 40  # An unpaired block has at most this many bays.
MOST_PAIRS = 12  # A paired block has at most this many pairs of bays.
FULLEST_PAIRED = 0.94  # A paired zone turns containers away above this occupancy.


def generate(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    """Return `count` logs of terminals that share one layout."""
    layout = make_layout(settings.slots, paired_bays=settings.paired_bays)
    return [
        replace(simulate(layout, settings, rng), name=f"simulated-{number + 1}")
        for number in range(count)
    ]


def varied(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    """Return logs for training, of many shapes, occupancies and qualities of information.

    Half of the terminals have paired bays, and at half of each kind most containers leave by truck.
    """
    logs = []
    for number in range(count):
        paired_bays = number % 2 == 1
        slots = int(settings.slots * rng.uniform(0.6, 1.4))
        rows, tiers = rng.integers((4, 4), (9, 7)).tolist()
        terminal = msgspec.structs.replace(
            settings,
            paired_bays=paired_bays,
            occupancy=rng.uniform(0.45, 0.82 if paired_bays else 0.87),
            information=str(rng.choice(["good", "poor", "none"], p=(0.65, 0.25, 0.1))),
            appointments=rng.choice((0, 0, 0.5, 0.9)),
        )
        short_share = rng.uniform(0.2, 0.55) if paired_bays else SHORT_SHARE
        layout = make_layout(slots, rows, tiers, paired_bays)
        mode_weights = MOSTLY_BY_VESSEL if number % 4 < 2 else MOSTLY_BY_TRUCK
        logs.append(simulate(layout, terminal, rng, short_share, mode_weights))
    return logs


def make_layout(slots: int, rows: int = 6, tiers: int = 5, paired_bays: bool = False) -> Layout:
    """Return a layout with about this many slots, which with paired bays are 20 ft long."""
    bays_together = 2 if paired_bays else 1
    most_in_block = MOST_PAIRS if paired_bays else MOST_BAYS
    blocks = []
    for zone in PAIRED_ZONES if paired_bays else ZONES:
        height = tiers if "dry" in zone.cargo else tiers - 1
        length = max(1, round(zone.share * slots / (rows * height * bays_together)))
        parts = np.array_split(range(length), math.ceil(length / most_in_block))
        for number, part in enumerate(parts, 1):
            name = f"{zone.name}{number}" if len(parts) > 1 else zone.name
            bays = bays_together * len(part)
            cargo = tuple(zone.cargo)
            blocks.append(
                Block(name, bays, rows, height, zone.lengths_ft, cargo, paired_bays=paired_bays)
            )
    return Layout(tuple(blocks))


def simulate(
    layout: Layout,
    settings: YardSettings,
    rng: np.random.Generator,
    short_share: float = SHORT_SHARE,
    mode_weights: Sequence[float] = MOSTLY_BY_VESSEL,
) -> Log:
    """Return a log for a layout from `make_layout`. The yard fills within about two weeks."""
    zones: Sequence[Zone] = ZONES
    if any(block.paired_bays for block in layout.block):
        zones = [zone._replace(short_share=short_share) for zone in PAIRED_ZONES]
    end = START + settings.weeks * WEEK
    # Stays average about a week, so this is more than enough to thin out.
    count = int(2.6 * sum(block.slots for block in layout.block) * (settings.weeks + LEAD_WEEKS))
    visits = draw_traffic(count, zones, mode_weights, settings, rng)
    visits = visits.where((visits.arrival >= START) & (visits.arrival < end))
    visits = visits.where(np.argsort(visits.arrival, kind="stable"))
    kept = np.zeros(len(visits.arrival), bool)
    for zone in zones:
        has_length = np.isin(visits.length_ft, zone.lengths_ft)
        in_zone = has_length & np.isin(visits.cargo, list(zone.cargo))
        blocks = [block for block in layout.block if block.name.startswith(zone.name)]
        kept[in_zone] = _admit(visits.where(in_zone), blocks, settings.occupancy, end, rng)
    numbers = np.char.zfill(np.arange(1, kept.sum() + 1).astype(str), 7)
    visits = visits.where(kept)._replace(container=np.char.add("SIMU", numbers))
    return _inform(Log(layout, visits), settings, rng).until(end)


def _admit(
    visits: Visits, blocks: list[Block], occupancy: float, end: float, rng: np.random.Generator
) -> np.ndarray:
    """Return which containers a zone takes, so that it averages `occupancy` and has room to dig."""
    slots = sum(block.slots for block in blocks)
    if blocks[0].paired_bays:
        sizes = np.where(visits.length_ft <= SHORT_FT, 1, 2)
        limit = min(int(FULLEST_PAIRED * slots), slots - blocks[0].tiers)
    else:
        sizes = np.ones(len(visits.arrival), int)
        limit = slots - blocks[0].tiers if len(blocks) == 1 else int(0.9 * slots)
    steady_from = max(START, min(START + 2 * WEEK, end - WEEK / 2))
    stays = np.minimum(visits.departure, end) - np.maximum(visits.arrival, steady_from)
    mean_slots = sizes * stays.clip(0) / (end - steady_from)
    draws = rng.random(len(sizes))
    share = occupancy * slots / max(mean_slots.sum(), 1)
    for _ in range(4):
        offered = draws < share
        kept = _within_limit(visits, sizes, offered, limit)
        shortfall = occupancy * slots / max(mean_slots[kept].sum(), 1)
        if abs(shortfall - 1) < 0.01:
            break
        # A zone that turns containers away gains less from each further one that it is offered.
        is_saturated = shortfall > 1 and kept.sum() < offered.sum()
        share *= shortfall**2 if is_saturated else shortfall
    return kept


def _within_limit(visits: Visits, sizes: np.ndarray, offered: np.ndarray, limit: int) -> np.ndarray:
    """Return which of the offered visits find that the zone has room for them."""
    kept = np.zeros_like(offered)
    slot_releases: list[float] = []  # This heap holds the time when each slot in use is freed.
    for visit in np.flatnonzero(offered).tolist():
        while slot_releases and slot_releases[0] <= visits.arrival[visit]:
            heapq.heappop(slot_releases)
        if len(slot_releases) + sizes[visit] <= limit:
            kept[visit] = True
            for _ in range(sizes[visit]):
                heapq.heappush(slot_releases, visits.departure[visit])
    return kept


def _inform(log: Log, settings: YardSettings, rng: np.random.Generator) -> Log:
    """Take away what the terminal would not know, and add its truck appointments."""
    visits = log.visits
    if settings.information == "none":
        blind = hide(log, np.ones(log.size, bool))
        return replace(blind, visits=blind.visits._replace(mode=np.full(log.size, UNKNOWN)))
    if settings.information == "poor":
        calls, call = np.unique(visits.call, return_inverse=True)
        planned = visits.planned + HOUR * rng.normal(0, 18, len(calls)).round()[call]
        log = replace(log, visits=visits._replace(planned=planned))
        log = roll_over(log, rng.random(log.size) < 0.15)
        return hide(log, rng.random(log.size) < 0.3)
    booked = np.flatnonzero((visits.mode == TRUCK) & (rng.random(log.size) < settings.appointments))
    window = visits.departure[booked] // HOUR * HOUR
    known = window - (HOUR * rng.uniform(12, 30, len(booked))).round()
    news = Revisions(booked, known, window, visits.call[booked], np.ones(len(booked), bool))
    return replace(log, revisions=news.where(np.argsort(known, kind="stable")))


def hide(log: Log, hidden: np.ndarray) -> Log:
    """Return the log with nothing known of these visits' calls, ports or plans."""
    visits = log.visits._replace(
        call=np.where(hidden, "", log.visits.call),
        port=np.where(hidden, "", log.visits.port),
        planned=np.where(hidden, np.nan, log.visits.planned),
    )
    return replace(log, visits=visits, revisions=log.revisions.where(~hidden[log.revisions.visit]))


def roll_over(log: Log, rolled: np.ndarray) -> Log:
    """Return the log with these visits booked on an earlier call, which they miss."""
    visits = log.visits
    booked = (visits.call != "") & np.isfinite(visits.planned)
    if not booked.any():
        return log
    # Take the call nearest to a week earlier, or the first one after the arrival if that is later.
    times, first = np.unique(visits.planned[booked], return_index=True)
    wanted = np.maximum(np.nan_to_num(visits.planned) - WEEK - HOUR, visits.arrival)
    earlier = np.searchsorted(times, wanted).clip(None, len(times) - 1)
    rolled = rolled & booked & (times[earlier] < visits.planned)
    visits = visits._replace(
        call=np.where(rolled, visits.call[booked][first][earlier], visits.call),
        planned=np.where(rolled, times[earlier], visits.planned),
    )
    return replace(log, visits=visits, revisions=log.revisions.where(~rolled[log.revisions.visit]))
