"""A replay's moves as the events that a terminal would send."""

from datetime import datetime

import numpy as np

from stowline.io.dates import stamp, to_seconds
from stowline.problems.yard.instance import MODES

SLOT = ("block", "bay", "row", "tier")


def time_of(seconds, log):
    return stamp(seconds, log.zone) if np.isfinite(seconds) else None


def unit_of(log, row):
    """Return a visit as it was known on its arrival."""
    visit = log.visits._make(column[row] for column in log.visits)
    return {
        "id": str(visit.container),
        "length_ft": int(visit.length_ft),
        "cargo": str(visit.cargo),
        "weight_kg": None if np.isnan(visit.weight_kg) else float(visit.weight_kg),
        "outbound_mode": MODES[visit.mode],
        "outbound_visit": str(visit.call),
        "discharge_port": str(visit.port),
        "planned_departure": time_of(visit.planned, log),
        "imo_class": str(visit.imo_class),
        "line": str(visit.line),
        "inbound_visit": str(visit.inbound_call),
        "features": dict(zip(log.feature_names, visit.features, strict=True)),
    }


def events_of(log, moves):
    """Return the starting stock, the news and the moves, in the order of the replay."""
    visits = log.visits
    arriving = [row for row in np.argsort(visits.arrival, kind="stable") if visits.stack[row] < 0]
    arrivals = iter(arriving)
    news = list(zip(*log.revisions, strict=True))[::-1]
    events = _starting_stock(log, moves[0]["time"])
    names = {}  # After a trade within a pool, the log's name stands for the other container.
    for move in moves:
        now = to_seconds(datetime.fromisoformat(move["time"]), log.zone)
        while news and news[-1][1] <= now:
            visit, known, planned, call, is_appointment = news.pop()
            kind, key = ("appointment",) * 2 if is_appointment else ("revise", "planned_departure")
            name = str(visits.container[visit])
            event = {"kind": kind, "time": time_of(known, log), "container": names.get(name, name)}
            events.append(event | {key: time_of(planned, log), "outbound_visit": str(call)})
        if "instead_of" in move:
            logged = {real: name for name, real in names.items()}
            taken, wanted = move["container"], move["instead_of"]
            names |= {logged.get(taken, taken): wanted, logged.get(wanted, wanted): taken}
        events.append(dict(move))
        if move["kind"] == "place":
            events[-1]["container"] = unit_of(log, next(arrivals)) | {"id": move["container"]}
    return [event | {"event_id": number} for number, event in enumerate(events)]


def _starting_stock(log, time):
    visits = log.visits
    stacks = log.layout.stacks()
    stock = [
        unit_of(log, row)
        | dict(zip(SLOT, (*stacks[visits.stack[row]], int(visits.tier[row])), strict=True))
        | {"arrival": time_of(visits.arrival[row], log)}
        for row in np.flatnonzero(visits.stack >= 0)
    ]
    return [{"kind": "stock", "time": time, "stock": stock}] if stock else []


def advice_before(yard, event):
    """Return the slot that a yard advises for the move of an event, with Nones for the overflow."""
    if event["kind"] == "housekeeping":
        [(container, advice)] = yard.housekeeping(event["time"], event["block"])
        assert container == event["container"]
    else:
        advice = yard.advise(event["container"], event["time"])
    return tuple(advice[0].slot) if advice else (None,) * len(SLOT)
