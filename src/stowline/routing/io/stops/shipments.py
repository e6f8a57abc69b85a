"""Which rows are pickups, and which pairs of rows are a pickup and its delivery."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from stowline.io.cells import is_blank, without_decimal
from stowline.io.headers import column_labels
from stowline.io.tables import Table
from stowline.routing.io.stops import depots, words

# Under such a header, an id is there to join two rows. An order's id may well stand alone.
_JOINS = re.compile(r"shipment|pair|request|transport|link", re.IGNORECASE)
_MAY_JOIN = re.compile(r"order|consignment|booking|job|ref|^\W*id\W*$", re.IGNORECASE)
_OF_AN_ID = re.compile(r"(?:[\W_]|id|no|nr|number|ref|reference|erence|code)*", re.IGNORECASE)


def pickups(table: Table) -> np.ndarray:
    """Return which rows have the type of a pickup."""
    return np.array([words.key(text) in words.PICKUPS for text in table.texts("type")], bool)


def check_types(table: Table) -> None:
    """Refuse the rows whose type is not known."""
    known = words.PICKUPS | words.DELIVERIES | {"both", "service"}
    if "p" not in map(words.key, table.whole().texts("type")):
        known -= {"d"}  # Without a P beside it, a D could be a depot.

    def check(text: str) -> None:
        if words.key(text) not in known:
            depots.check_type(text, table.heading("type"))

    table.parse("type", check)


def with_shipment_column(table: Table) -> Table:
    """Return the table with the role `shipment` for the column that joins its rows, if any."""
    if "shipment" in table:
        return table
    headers = table.unread(*table.places.keys() - {"id"})
    joining = _joining_columns(table)
    for pattern in (_JOINS, _MAY_JOIN):
        named = [column for column, header in headers.items() if _is_id_of(pattern, header)]
        if columns := [column for column in named if column in joining]:
            is_filled = not any(map(is_blank, table.whole().column(columns[0])))
            roles = ("shipment", "id") if is_filled else ("shipment",)
            return replace(table, places=dict.fromkeys(roles, columns[0]) | table.places)
    return table


def possible_roles(table: Table) -> dict[str, list[str]]:
    """Return the unread columns that could join pickups to deliveries, by their labels."""
    if "shipment" in table:
        return {}
    labels = column_labels(table.header.cells)
    unread = table.unread(*table.places)
    return {
        labels[column]: ["shipment"]
        for column, joins_all in _joining_columns(table).items()
        if joins_all and column in unread
    }


def pairs(table: Table, is_depot: np.ndarray) -> list[tuple[int, int]]:
    """Return the rows of the pickup and the delivery of each shipment."""
    if "shipment" not in table:
        return []
    header = table.heading("shipment")
    if "type" not in table:
        raise table.error(f"{header!r} needs a column `type` that says pickup or delivery")
    names = list(map(without_decimal, table.identifiers("shipment")))
    groups = defaultdict(list)
    for row in np.flatnonzero(~is_depot).tolist():
        if names[row]:
            groups[names[row]].append(row)
    is_pickup = pickups(table)
    mixed = [rows for rows in groups.values() if len(set(is_pickup[rows])) > 1]
    crowded = [row for rows in mixed if len(rows) > 2 for row in rows]
    table.refuse(crowded, f"{header} must join one pickup to one delivery, and no more rows")
    # Half a shipment would be carried to or from a depot.
    skipped = set(map(without_decimal, table.left_out().texts("shipment"))) - {""}
    table.refuse([name in skipped for name in names], "another row of this shipment is bad")
    is_lone = ~is_depot & np.array(list(map(bool, names)))
    is_lone[[row for rows in mixed for row in rows]] = False
    is_id = table.places["shipment"] == table.places.get("id")
    if not (is_id or _MAY_JOIN.match(header)):
        has_blanks = any(not names[row] for row in np.flatnonzero(~is_depot))
        cause = "has no other half; leave it blank for goods that go to or from a depot"
        table.refuse(
            is_lone & (is_pickup | has_blanks),
            f"a shipment {cause}",
            lambda row: f"the shipment {names[row]!r} {cause}",
        )
    return [(rows[0], rows[1]) if is_pickup[rows[0]] else (rows[1], rows[0]) for rows in mixed]


def _is_id_of(pattern: re.Pattern[str], header: str) -> bool:
    return bool(pattern.search(header) and _OF_AN_ID.fullmatch(pattern.sub("", header)))


def _joining_columns(table: Table) -> dict[int, bool]:
    """Return the columns with a value on both a pickup and another row.

    For each, say whether it has every pickup's value on just those two rows.
    """
    whole = table.whole()
    is_pickup = pickups(whole)
    if not is_pickup.any():
        return {}
    found = {}
    for column in range(len(table.header.cells)):
        texts = np.array(whole.column(column), object)
        picked = Counter(text for text in texts[is_pickup] if not is_blank(text))
        others = Counter(texts[~is_pickup])
        if picked.keys() & others.keys():
            found[column] = all(count == others[text] == 1 for text, count in picked.items())
    return found
