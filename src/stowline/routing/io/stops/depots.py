"""Which row of a table is the depot, or where the depot is if no row is."""

import dataclasses
import math
import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.fits import number_in
from stowline.io.roles import header_words
from stowline.io.tables import Table, to_number
from stowline.routing.cities import Cities, Id
from stowline.routing.io.stops import words
from stowline.routing.io.stops.options import StopOptions

NEW_ID = "depot"
_DEPOT_WORDS = frozenset(("depot", "dépôt", "warehouse", "hub", "dc"))
DEPOT_TYPES = _DEPOT_WORDS | {"true", "yes", "1"}
CUSTOMER_TYPES = frozenset(
    ("", "false", "no", "0", "customer", "client", "delivery", "stop", "drop", "dropoff", "order")
) | {"drop-off", "job", "store", "shop", "retail", "residential", "commercial", "business"}
_DEPOT_ID = re.compile(r"depot(?![a-z])", re.IGNORECASE)
_SWAPPED = 10  # A depot is swapped if that brings it this many times nearer to the customers.


def advice(table: Table, options: StopOptions) -> str:
    """Return how to name the depot."""
    if options.matrix is not None:
        return "name its id in the table or the matrix with --depot"
    axes = "LAT,LON" if "lat" in table else "X,Y"
    return f"name its id with --depot, or give its place with --depot {axes}"


def missing(table: Table, options: StopOptions) -> InputError:
    """Return the question for a table in which no row is clearly the depot."""
    cause = "which row is the depot? None is clearly marked as one"
    return InputError(f"{cause}; {advice(table, options)}", table.source)


def candidates(table: Table, by_place: bool = True) -> list[int]:
    """Return the rows that clearly are a depot, by the strongest sign that any row has.

    With `by_place`, it is a sign to have no load and to come first or have the id 0.
    """
    load_roles = [role for role in table.places if role.startswith(("demand", "pickup"))]
    is_free = np.ones(len(table), bool)
    for role in load_roles:
        is_free &= [not number_in(text) > 0 for text in table.texts(role)]
    is_free &= [words.key(text) not in words.PICKUPS for text in table.texts("type")]
    ids = table.texts("id")
    is_named = np.array([_DEPOT_ID.match(text) is not None for text in ids])
    is_described = is_free & _mentions_depot(table) if load_roles else is_named
    signs = (
        np.array([text.casefold() in DEPOT_TYPES for text in table.texts("type")]),
        is_free & is_named,
        is_named,
        is_described & (is_described.sum() == 1),
        is_free & (table.indices == 0) & by_place,
        is_free & np.array([text == "0" for text in ids]) & by_place,
    )
    return next((np.flatnonzero(sign).tolist() for sign in signs if sign.any()), [])


def find(table: Table, places: Cities, options: StopOptions) -> Id:
    """Return the depot's id, which is not among those of `places` if no row is the depot."""
    table.parse("type", lambda text: check_type(text, table.heading("type")))
    if isinstance(options.depot, str | int) and _is_id(options.depot, places):
        return options.depot
    if options.depot is not None:
        return new_id(table, places, options)
    # The depot may be among the skipped rows, and then no customer may replace it.
    whole = table.whole()
    lines = whole.lines[candidates(whole)].tolist()
    if not lines or lines[0] not in table.lines or may_be_malformed(table):
        raise missing(table, options)
    return places.ids[table.lines.tolist().index(lines[0])]


def with_depot(places: Cities, depot: Id, options: StopOptions) -> Cities:
    """Return the places with a last one for a depot that no row gives."""
    assert places.points is not None
    point = coordinates(options)
    if point is None:  # The matrix has its distances, and this point only serves pictures.
        point = places.points.mean(axis=0)
    elif places.metric == "great-circle":
        check_latitude_first(point, places.points)
    if len(point) != places.points.shape[1]:
        raise InputError(f"--depot needs {places.points.shape[1]} coordinates")
    points = np.vstack([places.points, point])
    return dataclasses.replace(places, points=points, ids=[*places.ids, depot])


def new_id(table: Table, places: Cities, options: StopOptions) -> Id:
    """Return the id of a `--depot` that is no row of the table."""
    if coordinates(options) is None:
        if options.matrix is None:
            cause = f"the depot {options.depot!r} is not one of the ids"
            raise InputError(f"{cause}; {advice(table, options)}", table.source)
        return str(options.depot)
    if options.matrix is not None:
        raise InputError(f"a matrix needs a row for the depot; {advice(table, options)}")
    is_marked = [text.casefold() in DEPOT_TYPES for text in table.texts("type")]
    for row, name in enumerate(places.ids):
        if is_marked[row] or str(name).casefold() == NEW_ID:
            cause = "this row is the depot, and --depot gives another; give that a row too"
            raise InputError(cause, table.source, table.lines[row])
    return NEW_ID


def coordinates(options: StopOptions) -> np.ndarray | None:
    """Return the numbers in `--depot`, or None if it is an id."""
    if isinstance(options.depot, tuple):
        return np.array(options.depot)
    text = str(options.depot).strip("()[] ")
    parts = text.split(";") if ";" in text else text.split(",")
    numbers = [to_number(part.strip().replace(",", ".")) for part in parts]
    return np.array(numbers) if len(numbers) > 1 and all(map(math.isfinite, numbers)) else None


def check_latitude_first(point: np.ndarray, customers: np.ndarray) -> None:
    """Refuse a `--depot` that would be far nearer to the customers the other way round."""
    if len(point) != customers.shape[1]:
        return
    middle = np.median(customers, axis=0)
    away = math.dist(point, middle)
    if abs(point[0]) > 90 or away > max(1, _SWAPPED * math.dist(point[::-1], middle)):
        raise InputError(f"--depot takes the latitude first, as in --depot {point[1]},{point[0]}")


def _is_id(name: Id, places: Cities) -> bool:
    return str(name) in map(str, places.ids)


def _mentions_depot(table: Table) -> np.ndarray:
    """Return which rows have a word for a depot in their id or their name."""
    columns = [
        column
        for column, header in enumerate(table.header.cells)
        if column == table.places.get("id") or "name" in header_words(header)
    ]
    mentions = np.zeros(len(table), bool)
    for column in columns:
        mentions |= [_names_depot(text) for text in table.column(column)]
    return mentions


def _names_depot(text: str) -> bool:
    stems = [word.rstrip("0123456789") for word in header_words(text)]
    qualifiers = {"", "main", "central", "the", "our", "start"}
    rest = [word for word in stems if word not in qualifiers]
    return bool(rest) and rest[0] in _DEPOT_WORDS


def may_be_malformed(table: Table) -> bool:
    """Return whether a row that could not be split into its cells looks like the depot."""
    records = (table.body.records[index] for index in table.body.malformed)
    return any(_names_depot(text) for record in records for text in record)


def check_type(text: str, heading: str) -> None:
    """Refuse a type of row that is not known."""
    if text.casefold() not in DEPOT_TYPES | CUSTOMER_TYPES:
        remedy = f"if the column {heading!r} sets no constraint, drop it with --ignore"
        raise InputError(f"{text!r} is neither depot nor customer, delivery or pickup; {remedy}")
