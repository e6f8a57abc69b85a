"""Feeding a log as events gives the decisions of its replay."""

from dataclasses import replace

import numpy as np
import pytest
from feeds import SLOT, advice_before, events_of
from msgspec.structs import replace as changed
from yards import simulated

import stowline
from stowline import PersistentYard, Policy, problems
from stowline.core.settings import plain
from stowline.io.dates import DAY, HOUR, find_zone
from stowline.problems.yard import departures
from stowline.problems.yard.instance import Revisions, YardSettings
from stowline.problems.yard.layout import Crane, Housekeeping, PoolRule

YARD = problems.get("yard")
MOVES = ("place", "relocate", "housekeeping")


def policy_for(log, kind):
    """Return the shipped policy, or its network with today's settings and perhaps a fit."""
    policy = Policy.load(YARD.policies.shipped).for_problem(YARD)
    if kind == "shipped":
        return policy
    settings = {"scored_stacks": 12, "shared_forecasts": True}
    if kind == "fitted":
        classes = YardSettings().weight_classes_kg
        settings["beliefs"] = plain(departures.fit(log, log.departures[-1], classes, True))
    return replace(
        policy, parts={"constructor": policy.parts["constructor"].with_settings(settings)}
    )


def with_stock(log, day):
    """Return the log from one day on, with the replay's stock of that day as its inventory."""
    start = log.start + day * DAY
    slots = {}
    for move in stowline.solve("yard", log.until(start)).solution:
        slots[move["container"]] = [move.get(key) for key in SLOT]
    log = log.only(log.visits.departure > start)
    visits = log.visits._replace(stack=log.visits.stack.copy(), tier=log.visits.tier.copy())
    for row in np.flatnonzero(visits.arrival <= start):
        *stack, visits.tier[row] = slots[visits.container[row]]
        visits.stack[row] = log.layout.stacks().index(tuple(stack))
    return replace(log, visits=visits, revisions=log.revisions.where(log.revisions.known > start))


def with_delays(log):
    """Return the log with a later plan, an hour after arrival, for every fifth planned visit."""
    visits = log.visits
    rows = np.flatnonzero(np.isfinite(visits.planned) & (visits.departure > visits.arrival + DAY))
    rows = rows[::5]
    known = visits.arrival[rows] + HOUR
    delays = (rows, known, visits.planned[rows] + DAY, visits.call[rows], np.zeros(len(rows), bool))
    news = Revisions(*map(np.concatenate, zip(log.revisions, delays, strict=True)))
    return replace(log, revisions=news.where(np.argsort(news.known, kind="stable")))


def with_layout(log, **changes):
    return replace(log, layout=changed(log.layout, **changes))


def cramped(log):
    return with_layout(log, block=tuple(changed(each, tiers=2) for each in log.layout.block))


LOGS = {
    "delays": lambda: with_delays(simulated(weeks=2)),
    "overflow": lambda: cramped(simulated(1, weeks=2, terminal="hub")),
    "stock": lambda: with_stock(simulated(2, weeks=2, terminal="gateway"), 6),
    "cranes": lambda: replace(
        with_layout(simulated(3, weeks=2, paired_bays=True), crane=Crane(weight=0.2)),
        zone=find_zone("Asia/Kolkata"),
    ),
}


def feed(log, policy, folder, restart_every):
    """Check the advice before each move, amid other advice and restarts. Return the tally."""
    events = events_of(log, stowline.solve("yard", log, policy=policy).solution)
    timezone = str(log.zone) if log.zone else None
    for start in range(0, len(events), restart_every):
        with PersistentYard(log.layout, folder, policy, timezone=timezone) as yard:
            for number, event in enumerate(events[start : start + restart_every], start):
                if number % 11 == 0:
                    idle = {"id": "?", "outbound_visit": f"?{number}", "inbound_visit": "?"}
                    yard.advise(idle, events[min(number + 40, len(events) - 1)]["time"])
                if event["kind"] in MOVES:
                    assert advice_before(yard, event) == tuple(map(event.get, SLOT)), number
                [receipt] = yard.apply([event])
                assert not receipt.breaches or event["kind"] == "appointment"
            total = yard.shadow_report().total
    assert total.agreement == 1 and total.asked == total.decisions and total.relocations > 0
    return total


@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "refitting") for name in LOGS), ("stock", "shipped"), ("delays", "fitted")],
)
def test_events_give_the_replays_decisions(name, kind, tmp_path):
    log = LOGS[name]()
    total = feed(log, policy_for(log, kind), tmp_path, restart_every=97)
    assert total.overflows > 0 or name != "overflow"


def test_housekeeping_and_pools_give_the_replays_decisions(tmp_path):
    pool = PoolRule(same=("outbound_visit", "discharge_port"))
    log = with_layout(simulated(weeks=2), pool=(pool,), housekeeping=Housekeeping(4))
    assert feed(log, policy_for(log, "fitted"), tmp_path, restart_every=301).housekeeping > 10


def test_without_any_advice_a_batch_is_compared_with_what_it_would_have_been(tmp_path):
    log = LOGS["delays"]()
    policy = policy_for(log, "refitting")
    result = stowline.solve("yard", log, policy=policy)
    with PersistentYard(log.layout, tmp_path, policy) as yard:
        yard.apply(events_of(log, result.solution))
        report = yard.shadow_report()
    kinds = [move["kind"] for move in result.solution]
    assert (report.total.agreement, report.total.asked) == (1, 0)
    expected = kinds.count("relocate") / kinds.count("retrieve")
    assert report.total.relocations_per_retrieval == expected
    assert [day.day for day in report.days] == sorted(
        {move["time"][:10] for move in result.solution}
    )


def contents(log):
    """Return a log's visits and news in a form that does not depend on the order of its rows."""
    visits = log.visits
    news = log.revisions
    known = np.maximum(news.known, visits.arrival[news.visit])
    news = news._replace(visit=visits.container[news.visit], known=known)
    return [
        sorted(map(str, zip(*(column.tolist() for column in table), strict=True)))
        for table in (visits, news)
    ]


@pytest.mark.parametrize("name", LOGS)
def test_an_export_is_read_as_the_log_that_was_fed(name, tmp_path):
    log = LOGS[name]()
    moves = stowline.solve("yard", log).solution
    timezone = str(log.zone) if log.zone else None
    with PersistentYard(log.layout, tmp_path / "state", timezone=timezone) as yard:
        yard.apply(events_of(log, moves))
        options = yard.export(tmp_path / "moves.csv")
    assert ("inventory" in options) == (name == "stock")
    [read] = stowline.read("yard", tmp_path / "moves.csv", features=log.feature_names, **options)
    assert contents(read) == contents(log)
    assert stowline.read("yard", tmp_path / "moves.csv", layout=options["layout"])
