"""A terminal with weekly vessels and trains, and trucks that come when they like."""

import heapq
from dataclasses import replace
from datetime import datetime

import msgspec
import numpy as np

from stowline.io.dates import DAY, HOUR, to_seconds
from stowline.problems.yard.instance import (
    TRAIN,
    TRUCK,
    UNKNOWN,
    VESSEL,
    Log,
    Revisions,
    Visits,
    YardSettings,
)
from stowline.problems.yard.layout import Block, Layout

WEEK = 7 * DAY
START = to_seconds(datetime(2026, 1, 5), None)
LEAD_WEEKS = 3  # calls go on this long after the log ends, so that its last weeks are as busy
# Zones: a name, lengths, cargo with its shares, and the share of the slots.
ZONES = (
    ("A", (20,), {"dry": 0.86, "empty": 0.14}, 0.33),
    ("B", (40, 45), {"dry": 0.86, "empty": 0.14}, 0.49),
    ("R", (40,), {"reefer": 1.0}, 0.10),
    ("D", (20,), {"dangerous": 1.0}, 0.08),
)
MOST_BAYS = 40  # in one block


def generate(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    layout = make_layout(settings.slots)
    return [
        replace(simulate(layout, settings, rng), name=f"simulated-{at + 1}") for at in range(count)
    ]


def varied(settings: YardSettings, count: int, rng: np.random.Generator) -> list[Log]:
    """For training: terminals of other shapes, occupancies and qualities of information."""
    logs = []
    for _ in range(count):
        layout = make_layout(
            int(settings.slots * rng.uniform(0.6, 1.4)), *rng.integers((4, 4), (9, 7)).tolist()
        )
        changes = {
            "occupancy": rng.uniform(0.45, 0.87),
            "information": str(rng.choice(["good", "poor", "none"], p=(0.65, 0.25, 0.1))),
            "appointments": rng.choice((0, 0, 0.5, 0.9)),
        }
        logs.append(simulate(layout, msgspec.structs.replace(settings, **changes), rng))
    return logs


def make_layout(slots: int, rows: int = 6, tiers: int = 5) -> Layout:
    blocks = []
    for name, lengths, cargo, share in ZONES:
        high = tiers if "dry" in cargo else tiers - 1
        bays = max(1, round(share * slots / (rows * high)))
        parts = np.array_split(range(bays), -(-bays // MOST_BAYS))
        for number, part in enumerate(parts, 1):
            label = f"{name}{number}" if len(parts) > 1 else name
            blocks.append(Block(label, len(part), rows, high, lengths, tuple(cargo)))
    return Layout(tuple(blocks))


def simulate(layout: Layout, settings: YardSettings, rng: np.random.Generator) -> Log:
    """The yard starts empty, and fills within about two weeks."""
    end = START + settings.weeks * WEEK
    # Stays average about a week, so this is more than enough to thin out.
    visits = _traffic(
        int(2.6 * sum(it.slots for it in layout.block) * (settings.weeks + LEAD_WEEKS)),
        settings,
        rng,
    )
    visits = visits.where((visits.arrival >= START) & (visits.arrival < end))
    visits = visits.where(np.argsort(visits.arrival, kind="stable"))
    kept = np.zeros(len(visits.arrival), bool)
    for name, lengths, cargo, _ in ZONES:
        rows = np.flatnonzero(
            np.isin(visits.length_ft, lengths) & np.isin(visits.cargo, list(cargo))
        )
        blocks = [block for block in layout.block if block.name[0] == name]
        kept[rows] = _admit(
            visits.arrival[rows], visits.departure[rows], blocks, settings.occupancy, end, rng
        )
    visits = visits.where(kept)
    names = np.char.add("SIMU", np.char.zfill(np.arange(1, kept.sum() + 1).astype(str), 7))
    log = _inform(Log(layout, visits._replace(container=names)), settings, rng)
    return log.until(end)


def _lognormal(mean: np.ndarray, deviation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    variance = np.log1p((deviation / mean) ** 2)
    return rng.lognormal(np.log(mean) - variance / 2, np.sqrt(variance))


def _traffic(count: int, settings: YardSettings, rng: np.random.Generator) -> Visits:
    """More containers than the yard can hold, with their true departures."""
    weeks = int(np.ceil(settings.weeks)) + LEAD_WEEKS
    vessels, trains = rng.integers((3, 2), (7, 6)) * max(1, round((settings.slots / 1200) ** 0.4))
    services = vessels + trains
    is_vessel = np.tile(np.arange(services) < vessels, weeks)
    planned = (
        START + (WEEK * np.arange(weeks)[:, None] + HOUR * rng.integers(168, size=services)).ravel()
    )
    begins = planned + HOUR * (1 + rng.gamma(2, np.where(is_vessel, 3.0, 1.3)))
    sizes = np.tile(rng.uniform(1, 3, services), weeks)

    zone = rng.choice(len(ZONES), count, p=[it[3] for it in ZONES])
    length_ft, cargo = np.zeros(count, int), np.zeros(count, "U9")
    for number, (_, lengths, shares, _) in enumerate(ZONES):
        rows = zone == number
        length_ft[rows] = np.where(rng.random(rows.sum()) < 0.95, lengths[0], lengths[-1])
        cargo[rows] = rng.choice(list(shares), rows.sum(), p=list(shares.values()))
    empty = cargo == "empty"
    weight_kg = np.where(
        empty, 100 * length_ft, rng.triangular(4000, 12000, 30000, count).round(-2)
    )
    mode = rng.choice((VESSEL, TRAIN, TRUCK), count, p=rng.dirichlet((18, 5, 7)))

    def pick(among: np.ndarray) -> np.ndarray:
        return rng.choice(len(sizes), count, p=sizes * among / (sizes * among).sum())

    call = np.where(mode == TRAIN, pick(~is_vessel), pick(is_vessel))
    ports = rng.integers(2, 5, services)[call % services]
    port = np.where(mode == VESSEL, rng.integers(ports), 0)
    usual = np.where(empty, 300.0, np.where(mode == VESSEL, 140.0, 72.0))
    dwell = HOUR * (
        2 + _lognormal(usual, np.where(empty, 120.0, np.where(mode == VESSEL, 85.0, 60.0)), rng)
    )

    # Imports and transshipments come off a vessel, in a burst; exports trickle in through the gate.
    arrival, calls = planned[call] - dwell, np.sort(begins[is_vessel])
    discharged = calls[
        np.maximum(np.searchsorted(calls, arrival - 4 * HOUR) - 1, 0)
    ] - HOUR * rng.uniform(0, 3, count)
    by_sea = ((mode == TRAIN) | (rng.random(count) < 0.4)) & (discharged < arrival)
    arrival = np.where(
        mode == TRUCK,
        begins[call] - HOUR * rng.uniform(0, 3, count),
        np.where(by_sea, discharged, arrival),
    )
    # Vessels load port by port, heavy before light; trains in no order.
    within = (2 - np.digitize(weight_kg, (10_000, 20_000)) + rng.random(count)) / 3
    place = np.where(mode == VESSEL, (port + within) / ports, rng.random(count))
    loaded = begins[call] + HOUR * place * sizes[call] * np.where(mode == VESSEL, 2.0, 0.7)
    scheduled, none = mode != TRUCK, np.full(count, -1)
    return Visits(
        container=none,
        arrival=arrival.round(),
        departure=np.where(scheduled, loaded, arrival + dwell).round(),
        length_ft=length_ft,
        cargo=cargo,
        weight_kg=weight_kg,
        mode=mode,
        call=np.where(scheduled, np.array([f"V{at + 1:03}" for at in range(len(sizes))])[call], ""),
        port=np.where(
            mode == VESSEL,
            np.array([f"P{at:03}" for at in range(4 * services)])[call % services * 4 + port],
            "",
        ),
        planned=np.where(scheduled, planned[call], np.nan),
        stack=none,
        tier=none,
        imo_class=np.full(count, ""),
    )


def _admit(
    arrival: np.ndarray,
    departure: np.ndarray,
    blocks: list[Block],
    occupancy: float,
    end: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Which containers a zone takes, so that it averages `occupancy` and always has room to dig."""
    slots = sum(block.slots for block in blocks)
    most = slots - blocks[0].tiers if len(blocks) == 1 else int(0.9 * slots)
    steady = max(START, min(START + 2 * WEEK, end - WEEK / 2))
    presence = (np.minimum(departure, end) - np.maximum(arrival, steady)).clip(0) / (end - steady)
    draw, share = rng.random(len(arrival)), occupancy * slots / max(presence.sum(), 1)
    for _ in range(4):
        kept, inside = draw < share, list[float]()
        for at in np.flatnonzero(kept).tolist():
            while inside and inside[0] <= arrival[at]:
                heapq.heappop(inside)
            kept[at] = len(inside) < most
            if kept[at]:
                heapq.heappush(inside, departure[at])
        shortfall = occupancy * slots / max(presence[kept].sum(), 1)
        if abs(shortfall - 1) < 0.01:
            break
        share *= shortfall**2 if shortfall > 1 and kept.sum() < (draw < share).sum() else shortfall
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
        return hide(roll_over(log, rng.random(log.size) < 0.15), rng.random(log.size) < 0.3)
    booked = np.flatnonzero((visits.mode == TRUCK) & (rng.random(log.size) < settings.appointments))
    window = visits.departure[booked] // HOUR * HOUR
    known = window - (HOUR * rng.uniform(12, 30, len(booked))).round()
    news = Revisions(booked, known, window, visits.call[booked], np.ones(len(booked), bool))
    return replace(log, revisions=news.where(np.argsort(known, kind="stable")))


def hide(log: Log, hidden: np.ndarray) -> Log:
    """Nothing is known of these visits' calls, ports or plans."""
    visits, news = log.visits, log.revisions
    visits = visits._replace(
        call=np.where(hidden, "", visits.call),
        port=np.where(hidden, "", visits.port),
        planned=np.where(hidden, np.nan, visits.planned),
    )
    return replace(log, visits=visits, revisions=news.where(~hidden[news.visit]))


def roll_over(log: Log, rolled: np.ndarray) -> Log:
    """These visits were booked on an earlier call, which they missed. True departures stay."""
    visits, news = log.visits, log.revisions
    booked = (visits.call != "") & np.isfinite(visits.planned)
    if not booked.any():
        return log
    # The call nearest to a week earlier, or the first one after the arrival if that is later.
    times, first = np.unique(visits.planned[booked], return_index=True)
    wanted = np.maximum(np.nan_to_num(visits.planned) - WEEK - HOUR, visits.arrival)
    earlier = np.searchsorted(times, wanted).clip(None, len(times) - 1)
    rolled = rolled & booked & (times[earlier] < visits.planned)
    visits = visits._replace(
        call=np.where(rolled, visits.call[booked][first][earlier], visits.call),
        planned=np.where(rolled, times[earlier], visits.planned),
    )
    return replace(log, visits=visits, revisions=news.where(~rolled[news.visit]))
