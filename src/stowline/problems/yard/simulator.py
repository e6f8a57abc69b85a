"""Simulate a terminal: its blocks, the containers that it takes, and what it knows of them."""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard.instance import TRUCK, UNKNOWN, Log, Revisions, Visits, YardSettings
from stowline.problems.yard.layout import SHORT_FT, Block, Layout
from stowline.problems.yard.terminals import FEATURE_NAMES, TERMINALS, draw_visits
from stowline.problems.yard.traffic import (
    LEAD_WEEKS,
    PAIRED_ZONES,
    START,
    WEEK,
    ZONES,
    Zone,
    draw_traffic,
)

SHORT_SHARE = 0.4  # With paired bays, this share of the containers is 20 ft long by default.
# These weigh the containers that leave by vessel, by train and by truck.
MOSTLY_BY_VESSEL = (18, 5, 7)
MOSTLY_BY_TRUCK = (12, 2, 16)
MOST_BAYS = 40  # An unpaired block has at most this many bays.
MOST_PAIRS = 12  # A paired block has at most this many pairs of bays.
FULLEST_PAIRED = 0.94  # A paired zone turns containers away above this occupancy.
FULLEST = 0.9  # So does another zone of several blocks, unless its terminal has surges.
FULLEST_IN_SURGE = 0.97
OCCUPANCY = 0.6  # This is the mixed terminal's.
# Training takes its terminals from these in turn.
TRAINING_MIX = (*["mixed"] * 4, *["gateway", "imports", "hub"] * 2)
MAX_TERMINALS = 64  # Each thread of a training run simulates at most this many.


def generate(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    """Return `count` logs of terminals that share one layout."""
    layout = make_layout(settings.slots, paired_bays=settings.paired_bays, kind=settings.terminal)
    return [
        replace(simulate(layout, settings, rng), name=f"simulated-{number + 1}")
        for number in range(count)
    ]


def varied(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    """Return logs for training, of many shapes, occupancies and qualities of information.

    By default they are of every kind in TRAINING_MIX. If the settings name another kind than the
    mixed one, all are of that kind.
    """
    kinds = TRAINING_MIX if settings.terminal == "mixed" else (settings.terminal,)
    logs = []
    num_mixed = 0
    for kind in itertools.islice(itertools.cycle(kinds), count):
        if kind == "mixed":
            logs.append(_vary_mixed(settings, num_mixed, rng))
            num_mixed += 1
        else:
            logs.append(_vary(msgspec.structs.replace(settings, terminal=kind), rng))
    return logs


def _vary_mixed(settings: YardSettings, number: int, rng: np.random.Generator) -> Log:
    """Half of these have paired bays, and at half of each kind most containers leave by truck."""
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
    return simulate(layout, terminal, rng, short_share, mode_weights)


def _vary(settings: YardSettings, rng: np.random.Generator) -> Log:
    """Most of these have unpaired blocks of 6 rows and 5 tiers."""
    shape = (6, 5) if rng.random() < 0.7 else rng.integers((5, 4), (9, 7)).tolist()
    terminal = msgspec.structs.replace(
        settings,
        slots=int(settings.slots * rng.uniform(0.8, 1.8)),
        paired_bays=bool(rng.random() < 0.15),
        occupancy=TERMINALS[settings.terminal].occupancy + rng.uniform(-0.08, 0.07),
    )
    rows, tiers = shape
    layout = make_layout(terminal.slots, rows, tiers, terminal.paired_bays, terminal.terminal)
    return simulate(layout, terminal, rng)


def make_layout(
    slots: int, rows: int = 6, tiers: int = 5, paired_bays: bool = False, kind: str = "mixed"
) -> Layout:
    """Return a layout with about this many slots, which with paired bays are 20 ft long."""
    bays_together = 2 if paired_bays else 1
    most_in_block = MOST_PAIRS if paired_bays else MOST_BAYS
    blocks = []
    for zone in _zones(kind, paired_bays):
        height = tiers if "dry" in zone.cargo or kind == "gateway" else tiers - 1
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
    zones = _zones(settings.terminal, any(block.paired_bays for block in layout.block))
    end = START + settings.weeks * WEEK
    terminal = TERMINALS.get(settings.terminal)
    if terminal:
        visits = draw_visits(terminal, settings, rng)
    else:
        if zones == PAIRED_ZONES:
            zones = [zone._replace(short_share=short_share) for zone in zones]
        # Stays average about a week, so this is more than enough to thin out.
        slots = sum(block.slots for block in layout.block)
        count = int(2.6 * slots * (settings.weeks + LEAD_WEEKS))
        visits = draw_traffic(count, zones, mode_weights, settings, rng)
        visits = visits.where((visits.arrival >= START) & (visits.arrival < end))
    visits = visits.where(np.argsort(visits.arrival, kind="stable"))
    kept = np.zeros(len(visits.arrival), bool)
    for zone in zones:
        has_length = np.isin(visits.length_ft, zone.lengths_ft)
        in_zone = has_length & np.isin(visits.cargo, list(zone.cargo))
        blocks = [block for block in layout.block if block.name.startswith(zone.name)]
        kept[in_zone] = _admit(visits.where(in_zone), blocks, settings, rng)
    visits = visits.where(kept)
    numbers = np.char.zfill(np.arange(1, kept.sum() + 1).astype(str), 7)
    visits = visits._replace(
        container=np.char.add("SIMU", numbers), features=visits.features.astype(object)
    )
    log = Log(layout, visits, feature_names=FEATURE_NAMES[: visits.features.shape[1]])
    if terminal:
        settings = msgspec.structs.replace(settings, appointments=0.0)
    return _inform(log, settings, rng).until(end)


def _zones(kind: str, paired_bays: bool) -> Sequence[Zone]:
    """Return the zones of a kind of terminal."""
    zones = TERMINALS[kind].zones if kind in TERMINALS else ZONES
    if not paired_bays:
        return zones
    cargoes = {cargo for zone in zones for cargo in zone.cargo}
    paired = [zone for zone in PAIRED_ZONES if cargoes >= set(zone.cargo)]
    if len(paired) == len(PAIRED_ZONES):
        return PAIRED_ZONES
    # The reefers take the room of the zone that is left out.
    general, reefers = paired
    return general, reefers._replace(share=1 - general.share)


def _admit(
    visits: Visits, blocks: list[Block], settings: YardSettings, rng: np.random.Generator
) -> np.ndarray:
    """Return which containers a zone takes, so that it has its occupancy and room to dig."""
    terminal = TERMINALS.get(settings.terminal)
    occupancy = settings.occupancy or (terminal.occupancy if terminal else OCCUPANCY)
    has_surges = bool(terminal and terminal.peak)
    end = START + settings.weeks * WEEK
    slots = sum(block.slots for block in blocks)
    if blocks[0].paired_bays:
        sizes = np.where(visits.length_ft <= SHORT_FT, 1, 2)
        limit = min(int(FULLEST_PAIRED * slots), slots - blocks[0].tiers)
    else:
        sizes = np.ones(len(visits.arrival), int)
        limit = slots - blocks[0].tiers
        if has_surges:
            limit = min(limit, int(FULLEST_IN_SURGE * slots))
        elif len(blocks) > 1:
            limit = int(FULLEST * slots)
    # A terminal with surges has no steady state, so its mean is that of the whole log.
    steady_from = START if has_surges else max(START, min(START + 2 * WEEK, end - WEEK / 2))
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
    rows = np.flatnonzero(offered)
    columns = (rows, visits.arrival[rows], visits.departure[rows], sizes[rows])
    for visit, arrival, departure, size in zip(*map(np.ndarray.tolist, columns), strict=True):
        while slot_releases and slot_releases[0] <= arrival:
            heapq.heappop(slot_releases)
        if len(slot_releases) + size <= limit:
            kept[visit] = True
            for _ in range(size):
                heapq.heappush(slot_releases, departure)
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
