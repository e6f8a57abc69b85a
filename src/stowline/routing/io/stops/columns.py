"""The columns of a table of customers, and how they are found."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stowline.io import fits
from stowline.io.cells import header_key
from stowline.io.headers import find_header
from stowline.io.options import told_columns
from stowline.io.roles import Role, as_roles
from stowline.io.tables import Document, Table, find_table
from stowline.routing.cities import Cities
from stowline.routing.io import city_table

_CITY_ROLES = as_roles(city_table.COLUMNS)
_WINDOWS = ("tw", "window", "time window", "delivery window")
_PLACE_WORDS = ("location", "point", "site", "geo", "gps", "coord", "coordinate", "pos", "dropoff")
_TIME_WORDS = ("time", "tw", "window", "timewindow", "slot", "arrival", "date", "at", "by")
_RANGE_OF_NUMBERS = re.compile(r"\d[\d.]{0,4}\s*(-|–|to)\s*\d[\d.]{0,4}")
_ID = Role(
    words=(
        *("id", "no", "nr", "num", "number", "code", "ref", "reference", "name", "label"),
        *("kunde", "kundennummer", "kundennr", "klant", "klantnummer", "client", "cliente"),
    ),
    fillers=(
        *("location", "site", "shop", "store", "outlet", "node", "point", "place", "job", "task"),
        *("shipment", "consignment", "parcel", "package", "tracking", "drop", "visit", "account"),
    ),
)


def _axis(name: str, *words: str) -> Role:
    return Role(_CITY_ROLES[name].names, words, fillers=_PLACE_WORDS)


def _sides(*sides: str) -> list[str]:
    return [f"{window} {side}" for window in ("", *_WINDOWS) for side in sides]


_fits_side = fits.any_of(fits.times, fits.durations)

COLUMNS = {
    "id": Role(_CITY_ROLES["id"].names),
    "x": _axis("x", "x"),
    "y": _axis("y", "y"),
    "z": _axis("z", "z"),
    "lat": _axis("lat", "lat", "latitude"),
    "lon": _axis("lon", "lon", "lng", "long", "longitude"),
    "demand": Role(
        names=("quantity", "qty", "load", "load kg", "load t", "load lb", "load lbs", "delivery"),
        words=("demand", "demands", "quantity", "qty", "weight"),
        fits=fits.amounts,
        fillers=("package", "parcel", "shipment", "gross"),
    ),
    "opens": Role(
        names=(
            *("ready", "ready time", "earliest", "opening", "opening time", "time from"),
            *("start time", "tw early", *_sides("start", "open", "from")),
        ),
        words=("open", "opens", "opening", "ready", "earliest", "window start", "tw start"),
        fits=_fits_side,
        fillers=(*_TIME_WORDS, "start"),
    ),
    "closes": Role(
        names=(
            *("due", "due date", "due time", "latest", "closing", "closing time", "time to"),
            *("until", "end time", "deadline", *_sides("end", "close", "to", "late")),
        ),
        words=("close", "closes", "closing", "due", "latest", "deadline", "window end", "tw end"),
        fits=_fits_side,
        fillers=(*_TIME_WORDS, "end"),
    ),
    "window": Role(
        names=(*_WINDOWS, "time slot", "delivery slot", "delivery time window", "opening hours"),
        fits=fits.any_of(fits.clock_ranges, fits.mostly(_RANGE_OF_NUMBERS.fullmatch)),
    ),
    "service": Role(
        names=("service time", "service duration"),
        words=("service", "unload", "unloading", "dwell", "handling", "stop duration"),
        fits=fits.durations,
        fillers=("time", "duration"),
    ),
    "type": Role(("kind", "role", "is depot", "depot", "node type", "location type", "stop type")),
}


def find_customers(document: Document, matrix: Cities | None, further: Mapping[str, Role]) -> Table:
    """Return the table of customers. With a `matrix`, it needs no coordinates.

    `further` roles are those of another problem, and those to which the user has given headers.
    """
    roles = {**further, **COLUMNS}
    needed = [city_table.PLANE, city_table.GLOBE, *([("demand",), ("id",)] if matrix else [])]
    # A matrix or a plan in the same workbook may have ids too, so demands are looked for first.
    with_demand = [(*columns, "demand") for columns in needed]
    sheet = document.sheet(
        lambda sheet: find_header(sheet, roles, *with_demand) is not None,
        lambda sheet: find_header(sheet, roles, *needed) is not None,
    )
    header = find_header(sheet, roles, *needed)
    if header is None:
        cause = "expected a header with demand, and x and y, or lat and lon, or else --matrix"
        raise sheet.error(f"{cause}. Name other headers with --columns or --mapping")
    # Rivals for one role are left unread, so that one question can cover them and all others.
    contested = {
        name: Role(fits=roles[name].fits)
        for name, columns in header.candidates.items()
        if len(columns) > 1 and (name == "id" or (roles[name].fits and not sheet.mapping))
    }
    table = find_table(sheet, roles | contested, *needed) or find_table(sheet, roles, *needed)
    assert table is not None
    return _with_id(replace(table, roles=COLUMNS), matrix)


def _with_id(table: Table, matrix: Cities | None) -> Table:
    """Return the table with the first column that tells its rows apart as the id.

    One customer may have several orders, so `order no` can be the id beside `customer id`.
    """
    mapped = table.mapping.columns if table.mapping else ()
    is_told = "id" in told_columns(table.sheet.options) or ("id" in mapped and "id" in table)
    if is_told or header_key(table.heading("id")) == "id":
        return table
    known = set(map(header_key, COLUMNS["id"].names))
    headers = table.unread(*(table.places.keys() - {"id"}))
    columns = [
        column
        for column, header in headers.items()
        if header_key(header) in known or _ID.score(header)
    ]

    def rank(column: int) -> tuple[bool, ...]:
        key = header_key(headers[column])
        cells = table.filled_cells(column)
        is_name = key.endswith(("name", "label", "city"))
        return not _are_labels_of(matrix, cells), column != table.places.get("id"), is_name

    for column in sorted(columns, key=rank):
        if len(set(table.filled_cells(column))) == len(table.whole()):
            return replace(table, places=table.places | {"id": column})
    return table


def _are_labels_of(matrix: Cities | None, texts: Sequence[str]) -> bool:
    return matrix is not None and set(texts) <= set(map(str, matrix.ids))
