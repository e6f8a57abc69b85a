"""Customers from a table."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Document, Table, read_rows
from stowline.problems.vrp.io.draft import Draft
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Cities, Id
from stowline.routing.io import city_table
from stowline.routing.io.stops import depots, loads, questions, travel, windows
from stowline.routing.io.stops.columns import COLUMNS, find_customers

_OF_A_NEW_DEPOT = {"demand": 0.0, "opens": 0.0, "closes": np.inf, "service": 0.0}


def read(document: Document, name: str, options: VrpOptions) -> Draft:
    """Return the customers of a table. Beside a matrix, coordinates only serve pictures."""
    matrix = None if options.matrix is None else travel.read_matrix(options.matrix, options)
    table = find_customers(document, matrix.places if matrix else None)
    questions.ask(table, options)
    draft, _ = read_rows(lambda rows: _draft(rows, name, options, matrix), table)
    return draft


def _draft(table: Table, name: str, options: VrpOptions, matrix: travel.Matrix | None) -> Draft:
    places = _places(table, name, options)
    depot = depots.find(table, places, options)
    is_depot = np.array([str(place) == str(depot) for place in places.ids])
    values = _values(table, is_depot, options)
    _refuse_impossible(table, places.ids, values, is_depot)
    values["on_globe"] = places.metric == "great-circle"
    values["distance_unit"] = matrix.unit if matrix else travel.unit_of_axes(table, places, options)
    lines = table.lines.tolist()
    if not is_depot.any():
        places = depots.with_depot(places, depot, options)
        lines.append(table.header.line)
        for key in values.keys() & _OF_A_NEW_DEPOT.keys():
            values[key] = np.append(values[key], _OF_A_NEW_DEPOT[key])
    if matrix:
        points = places.points if places.data.any() else None
        distances = travel.aligned(matrix.places, places, "--matrix")
        places = dataclasses.replace(places, points=points, matrix=distances)
    return Draft(places, values, depot, lines)


def _places(table: Table, name: str, options: VrpOptions) -> Cities:
    if any(set(axes) <= table.places.keys() for axes in (city_table.PLANE, city_table.GLOBE)):
        return city_table.points(table, name, *COLUMNS)
    if options.matrix is None:
        raise InputError("without coordinates, this needs a --matrix", table.source)
    table.report_ignored(*COLUMNS)
    return Cities(np.zeros((len(table), 2)), ids=city_table.row_ids(table), name=name)


def _values(table: Table, is_depot: np.ndarray, options: VrpOptions) -> dict[str, Any]:
    values = {}
    if "demand" in table:
        demands = loads.read_demands(table, options)
        table.refuse(np.isnan(demands) & ~is_depot, "demand is empty")
        values["demand"] = np.nan_to_num(demands)
    return values | windows.read(table, is_depot, options)


def _refuse_impossible(
    table: Table, names: Sequence[Id], values: dict[str, Any], is_depot: np.ndarray
) -> None:
    """Find together the rows that `Customers` would refuse one at a time."""

    def refuse_negative(role: str) -> None:
        column = values[role]
        table.refuse(
            ~is_depot & (column < 0),
            f"{role} is negative",
            lambda row: f"customer {names[row]} has {column[row]:g} for {role}, which cannot be",
        )

    for role in _OF_A_NEW_DEPOT:
        if role in values:
            refuse_negative(role)
    cause = "a window that closes before it opens"
    if values["clock"]:
        cause += "; write a time after midnight as in 26:00"
    is_reversed = ~is_depot & (values["closes"] < values["opens"])
    table.refuse(is_reversed, cause, lambda row: f"customer {names[row]} has {cause}")
    if values["service"][is_depot].any():
        cause = "service time at the depot is not supported; open the depot that much later"
        raise InputError(cause, table.source, table.lines[is_depot][0])
