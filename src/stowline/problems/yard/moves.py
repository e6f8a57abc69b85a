"""Turn the kernel's record of a replay into the moves that users see."""

from typing import Any

import numpy as np

from stowline.io.dates import stamps
from stowline.problems.yard.events import EventKind
from stowline.problems.yard.instance import Log
from stowline.problems.yard.kernels.episode import OVERFLOW
from stowline.problems.yard.kernels.records import NONE

CHUNK_SIZE = 20_000  # This many moves are turned into Python objects at a time.


def as_dicts(log: Log, events: np.ndarray, made: np.ndarray) -> list[dict[str, Any]]:
    """Return a dict for each move in `made`, which is of MOVE and refers to the log's `events`."""
    names = log.visits.container.astype(object)
    # Both NONE and OVERFLOW are negative, so they pick these entries after the last stack.
    stacks = [*log.layout.stacks(), *[(None, None, None)] * 2]
    blocks, bays, rows = np.array(stacks, object).T
    moves = []
    for chunk in np.array_split(made, len(made) // CHUNK_SIZE + 1):
        stack = chunk["stack"]
        tiers = chunk["tier"].astype(object)
        tiers[stack == OVERFLOW] = None
        columns = (
            names[chunk["visit"]].tolist(),
            _kinds(events, chunk).tolist(),
            stamps(events["time"][chunk["event"]], log.zone),
            blocks[stack].tolist(),
            bays[stack].tolist(),
            rows[stack].tolist(),
            tiers.tolist(),
        )
        moves += [
            {"container": name, "kind": kind, "time": time}
            if kind == "retrieve"
            else {
                "container": name,
                "kind": kind,
                "time": time,
                "block": block,
                "bay": bay,
                "row": row,
                "tier": tier,
            }
            for name, kind, time, block, bay, row, tier in zip(*columns, strict=True)
        ]
    if log.layout.pool:
        _name_substitutes(moves, names, made["substitute"])
    return moves


def _name_substitutes(moves: list[dict[str, Any]], names: np.ndarray, visits: np.ndarray) -> None:
    """Rename the moves, which go by the log's names, after containers have traded places.

    `visits` has the visit of the substitute that each move takes, or NONE.
    """
    real_names: dict[str, str] = {}
    for move, substitute in zip(moves, visits.tolist(), strict=True):
        name = move["container"]
        move["container"] = real_names.get(name, name)
        if substitute != NONE:
            other = names[substitute]
            move["instead_of"] = move["container"]
            move["container"] = real_names.get(other, other)
            real_names[name] = move["container"]
            real_names[other] = move["instead_of"]


def _kinds(events: np.ndarray, made: np.ndarray) -> np.ndarray:
    """Return the kind of each move. As objects, equal texts share their memory."""
    kinds = np.empty(len(made), object)
    kinds[:] = "relocate"
    causes = events["kind"][made["event"]]
    kinds[causes == EventKind.ARRIVAL] = "place"
    kinds[causes == EventKind.HOUSEKEEPING] = "housekeeping"
    kinds[made["stack"] == NONE] = "retrieve"
    return kinds
