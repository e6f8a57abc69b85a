"""The depots, clients and shipments in the rows of a table of stops."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stowline.io.durations import read_durations
from stowline.io.tables import Table, ids
from stowline.routing.cities import Id
from stowline.routing.io import city_table
from stowline.routing.io.stops import priorities, shipments
from stowline.routing.io.stops.load_kinds import Loads
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.timeline import Timeline
from stowline.routing.vehicles.model import Client, Depot, Shipment, Stop


class Rows(NamedTuple):
    """What is known of each row of a table of stops."""

    table: Table
    ids: Sequence[Id]
    is_depot: np.ndarray
    locations: Sequence[Id]
    loads: Loads
    skills: list[frozenset[str]]
    timeline: Timeline


def row_ids(table: Table) -> list[Id]:
    """Return each row's id. The rows of a shipment that share one become `A7 pickup` and so on."""
    if "id" not in table or table.places["id"] != table.places.get("shipment"):
        return list(city_table.row_ids(table))
    uses = Counter(table.whole().texts("id"))
    sides = np.where(shipments.pickups(table), "pickup", "delivery")
    cells = [
        cell._replace(text=f"{cell.text} {side}") if cell.text and uses[cell.text] > 1 else cell
        for cell, side in zip(table.name_cells("id"), sides, strict=True)
    ]
    return [*ids(cells, table.source)]


def read(rows: Rows, options: StopOptions) -> tuple[list[Depot], list[Client], list[Shipment]]:
    """Return the depots, the jobs of one stop and those of two."""
    stops = _stops(rows, options)
    worth = priorities.read(rows.table, options)
    pairs = shipments.pairs(rows.table, rows.is_depot)
    is_client = ~rows.is_depot
    is_client[[row for pair in pairs for row in pair]] = False
    demand, pickup, _ = rows.loads
    is_negative = np.minimum(demand, pickup).min(axis=1) < 0
    is_negative[[delivery for _, delivery in pairs]] = False
    cause = "a load is negative; give a pickup the type pickup, or a column of its own"
    rows.table.refuse(is_negative & ~rows.is_depot, cause)
    # In a table with one quantity, the type says which way it goes.
    is_collected = shipments.pickups(rows.table) & ~pickup.any(axis=1)
    pickup = np.where(is_collected[:, None], demand, pickup)
    demand = np.where(is_collected[:, None], 0.0, demand)
    clients = [
        Client(
            **stops[row],
            delivery=tuple(demand[row].tolist()),
            pickup=tuple(pickup[row].tolist()),
            release_time=rows.timeline.release[row],
            skills=rows.skills[row],
            required=bool(worth.required[row]),
            prize=float(worth.prize[row]),
            priority=int(worth.priority[row]),
        )
        for row in np.flatnonzero(is_client).tolist()
    ]
    amounts = np.abs(demand) + np.abs(pickup)
    _check_pairs(rows, pairs, amounts, worth)
    carried = [_shipment(pair, stops, amounts, worth, rows.skills) for pair in pairs]
    return _depots(rows, stops, options), clients, carried


def _stops(rows: Rows, options: StopOptions) -> list[dict[str, Any]]:
    """Return the fields of a `Stop` for each row."""
    service = _minutes(rows, "service", options)
    setup = _minutes(rows, "setup", options)
    return [
        {
            "id": rows.ids[row],
            "location": rows.locations[row],
            "service_duration": service[row],
            "setup_duration": setup[row],
            "time_windows": tuple(rows.timeline.windows[row]),
        }
        for row in range(len(rows.table))
    ]


def _minutes(rows: Rows, role: str, options: StopOptions) -> list[float]:
    """Return a column of durations. It is read as service times are, under `--service-unit`."""
    if role not in rows.table:
        return [0.0] * len(rows.table)
    column = replace(rows.table, places={"service": rows.table.places[role]})
    needs_unit = options.has_travel_times
    values = read_durations(column, "service", options.service_unit, needs_unit, rows.timeline.unit)
    rows.table.refuse(values < 0, f"{role} is negative")
    return list(np.nan_to_num(values).tolist())


def _depots(rows: Rows, stops: list[dict[str, Any]], options: StopOptions) -> list[Depot]:
    windows = rows.timeline.windows
    has_several = np.array([len(own) > 1 for own in windows])
    rows.table.refuse(rows.is_depot & has_several, "a depot has one window, and this has several")
    loading = _minutes(rows, "loading", options)
    return [
        Depot(
            rows.ids[row],
            rows.locations[row],
            *(windows[row] or [(0.0, math.inf)])[0],
            loading[row] + stops[row]["service_duration"] + stops[row]["setup_duration"],
        )
        for row in np.flatnonzero(rows.is_depot).tolist()
    ]


def _check_pairs(
    rows: Rows, pairs: list[tuple[int, int]], amounts: np.ndarray, worth: priorities.Worth
) -> None:
    """Refuse shipments whose two rows contradict each other."""
    for name, values in (("loads", amounts), ("prizes", worth.prize)):
        differing = [
            delivery
            for pickup, delivery in pairs
            if np.any(
                (values[pickup] * values[delivery] > 0) & (values[pickup] != values[delivery])
            )
        ]
        rows.table.refuse(differing, f"this delivery and its pickup have different {name}")
    released = [row for pair in pairs for row in pair if rows.timeline.release[row]]
    rows.table.refuse(released, "a shipment has no release time; give its pickup a window")


def _shipment(
    pair: tuple[int, int],
    stops: list[dict[str, Any]],
    amounts: np.ndarray,
    worth: priorities.Worth,
    skills: list[frozenset[str]],
) -> Shipment:
    pickup, delivery = pair
    both = list(pair)
    return Shipment(
        Stop(**stops[pickup]),
        Stop(**stops[delivery]),
        amount=tuple(amounts[both].max(axis=0).tolist()),
        skills=skills[pickup] | skills[delivery],
        required=bool(worth.required[both].all()),
        prize=float(worth.prize[both].max()),
        priority=int(worth.priority[both].max()),
    )
