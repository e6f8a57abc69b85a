"""Where the stops and depots are. Many rows may share one location."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stowline.core.errors import InputError
from stowline.io.cells import without_decimal
from stowline.io.tables import Table
from stowline.routing.cities import Cities, Id
from stowline.routing.io import city_table
from stowline.routing.io.stops import travel, words
from stowline.routing.io.stops.profiles import RoadMatrices

_OF_A_PLACE = re.compile(r"location|address|site|place|node|matrix|\bloc\b", re.IGNORECASE)
_OF_A_CUSTOMER = re.compile(r"customer|client|store|shop|post|zip|city|town|name", re.IGNORECASE)


def with_location_column(table: Table, matrix: Cities | None) -> Table:
    """Return the table with the role `location`, if its ids are not the places of the matrix."""
    if matrix is None:
        return table
    if "location" not in table:
        column = _location_column(table, matrix)
        if column is None:
            return table
        table = replace(table, places=table.places | {"location": column})
    if table.places.get("id") == table.places["location"] and not _has_distinct_ids(table):
        return replace(
            table, places={role: own for role, own in table.places.items() if role != "id"}
        )
    return table


def points(table: Table, name: str) -> Cities | None:
    """Return a point for each row, or None if the table has no coordinates."""
    if not city_table.has_coordinates(table):
        table.report_ignored(*table.places)
        return None
    # The ids are read elsewhere, since the two rows of a shipment may share one.
    places = {"row" if role == "id" else role: column for role, column in table.places.items()}
    return city_table.points(replace(table, places=places), name, *places)


def read(
    table: Table,
    ids: Sequence[Id],
    rows: Cities | None,
    further: Mapping[Id, np.ndarray | None],
    roads: RoadMatrices,
) -> tuple[Cities, list[Id]]:
    """Return the places, and the location of each row followed by those of the `further` depots.

    `rows` has the point of each row. A further depot has a point, or is a label of the matrix.
    """
    coordinates = np.zeros((len(table), 2)) if rows is None else rows.data
    middle = coordinates.mean(axis=0)  # This only serves pictures.
    others = [middle if point is None else point for point in further.values()]
    coordinates = np.vstack([coordinates, *others])
    locations = [*ids, *further]
    if not roads.matrices:
        first: dict[bytes, Id] = {}
        pairs = zip(coordinates, locations, strict=True)
        locations = [first.setdefault(point.tobytes(), own) for point, own in pairs]
    elif "location" in table:
        locations = [*_in_matrix(table, roads.matrices[0]), *further]
    point_of = dict(zip(locations, coordinates, strict=True))
    if "location" in table and roads.matrices and isinstance(roads.matrices[0].ids, range):
        point_of = {own: point_of.get(own, middle) for own in _numbering(table, roads.matrices[0])}
    metric = "euclidean" if rows is None else rows.metric
    places = Cities(np.array(list(point_of.values())), metric=metric, ids=list(point_of))
    if roads.matrix:
        distances = travel.aligned(roads.matrix.places, places, "--matrix")
        places = replace(places, points=None if rows is None else places.points, matrix=distances)
    return places, locations


def _location_column(table: Table, matrix: Cities) -> int | None:
    headers = table.unread(*table.places.keys() - {"id"})
    places = [column for column, header in headers.items() if _OF_A_PLACE.search(header)]
    if isinstance(matrix.ids, range):
        places = [own for own in places if all(map(str.isdecimal, table.filled_cells(own) or "-"))]
        # A matrix without labels may follow the rows, with one more for a depot that has none.
        follows_rows = matrix.size - len(table.body.records) in (0, 1)
        places = [own for own in places if "index" in headers[own].casefold() or not follows_rows]
        return places[0] if places else None
    labels = set(map(str, matrix.ids))

    def share(column: int) -> float:
        texts = table.filled_cells(column)
        return sum(without_decimal(text) in labels for text in texts) / max(1, len(texts))

    if "id" in table and share(table.places["id"]) == 1 and _has_distinct_ids(table):
        return None
    others = [column for column, header in headers.items() if _OF_A_CUSTOMER.search(header)]
    columns = [own for own in (*places, *others) if share(own) > (0 if own in places else 0.5)]
    best = max(columns, key=share, default=None)
    return None if best == table.places.get("id") and _has_distinct_ids(table) else best


def _has_distinct_ids(table: Table) -> bool:
    texts = table.whole().texts("id")
    return len(set(texts)) == len(texts)


def _in_matrix(table: Table, matrix: Cities) -> list[Id]:
    labels = _numbering(table, matrix) if isinstance(matrix.ids, range) else matrix.ids
    by_text = {str(label): label for label in labels}

    def location(text: str) -> Id:
        if without_decimal(text) not in by_text:
            raise words.unknown("row in the matrix for the location", text, by_text)
        return by_text[without_decimal(text)]

    return table.parse("location", location)


def _numbering(table: Table, matrix: Cities) -> range:
    """Return the numbers by which the table calls the rows of a matrix without labels."""
    texts = set(map(without_decimal, table.whole().texts("location")))
    if "0" in texts:
        return range(matrix.size)
    if str(matrix.size) in texts:
        return range(1, matrix.size + 1)
    cause = f"{table.heading('location')!r} could count the rows of the matrix from 0 or from 1"
    advice = "give the matrix labels, or leave out its rows that no stop uses"
    raise InputError(f"{cause}; {advice}", table.source, table.header.line)
