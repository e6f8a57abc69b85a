"""Writing a replay's moves, and a simulated log as the files that a terminal would export."""

from collections.abc import Sequence

import numpy as np

from stowline.core.results import Result
from stowline.io.dates import stamp
from stowline.io.files import csv_text
from stowline.problems.yard.instance import MODES, Log
from stowline.problems.yard.io.columns import SLOT


def export(solved: Sequence[tuple[Log, Result]]) -> str:
    """Return the moves of some replays as CSV."""
    keys = ["container", "kind", "time", *SLOT]
    if any(log.layout.pool for log, _ in solved):
        keys.append("instead_of")
    rows = (
        (result.instance, *map(move.get, keys))
        for _, result in solved
        for move in result.solution or ()
    )
    return csv_text(("instance", *keys), rows)


def texts(log: Log) -> dict[str, str]:
    """Return a simulated log and its layout as files that can be read back, by their names."""
    visits = log.visits

    def stamps(times: np.ndarray) -> list[str]:
        return [stamp(time, log.zone) if np.isfinite(time) else "" for time in times.tolist()]

    booked, announced = np.full((2, log.size), np.nan)
    booked[log.revisions.visit] = log.revisions.planned
    announced[log.revisions.visit] = log.revisions.known
    table = {
        "container": visits.container.tolist(),
        "length_ft": visits.length_ft.tolist(),
        "cargo": visits.cargo.tolist(),
        "weight_kg": ["" if np.isnan(kg) else int(kg) for kg in visits.weight_kg.tolist()],
        "arrival": stamps(visits.arrival),
        "outbound_mode": [MODES[mode] for mode in visits.mode.tolist()],
        "outbound_visit": visits.call.tolist(),
        "discharge_port": visits.port.tolist(),
        "planned_departure": stamps(visits.planned),
        "appointment": stamps(booked),
        "announced": stamps(announced),
        "departure": stamps(visits.departure),
    }
    labels = {"line": visits.line, "inbound_visit": visits.inbound_call}
    table |= {name: texts.tolist() for name, texts in labels.items() if (texts != "").any()}
    table |= dict(zip(log.feature_names, visits.features.T.tolist(), strict=True))
    rows = zip(*table.values(), strict=True)
    return {f"{log.name}.csv": csv_text(list(table), rows), "layout.toml": log.layout.to_toml()}
