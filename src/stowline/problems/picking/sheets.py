"""Waves from a table of order lines."""

import math
import re
from dataclasses import replace

import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Table, table_of
from stowline.problems.picking import present, timing
from stowline.problems.picking.instance import MAX_ORDERS, TOLERANCE, Lines, Wave
from stowline.problems.picking.layout import Layout, layout_of
from stowline.problems.picking.options import PickingOptions

COLUMNS = {
    "order": ("order id", "order number", "order no", "order nr"),
    "aisle": ("alley", "aisle number", "alley number"),
    "position": ("pos", "y", "coord", "coordinates"),
    "location": ("bin", "slot", "location id"),
    "quantity": ("qty", "pcs", "pieces", "units", "items"),
    "weight": ("line weight", "weight kg"),
    "unit_weight": (),
    "sku": ("article", "item", "product"),
    "batch": ("cart", "pick list", "batch id", "cart id", "trip"),
    "due": ("due time", "due date", "deadline", "cut off"),
    "wave": ("wave id", "wave number"),
}
PLACED, LOCATED = ("order", "aisle", "position"), ("order", "location")
_PAIR = re.compile(r"[\[(]\s*[^,;]+[,;]\s*([^,;]+?)\s*[\])]")


def read(source: object, name: str, options: PickingOptions) -> list[Wave]:
    layout, pooled = layout_of(options.layout), (options.wave or "").casefold() == "none"
    if options.wave and not pooled:
        options = msgspec.structs.replace(
            options, columns=f"{options.columns or ''},wave={options.wave}"
        )
    alone = options.locations is None
    table = table_of(source, options, COLUMNS, PLACED if alone else LOCATED, all_mapped=alone)
    x, position = _places(table, layout) if alone else _located(table, layout, options)
    orders = np.array(table.names("order"))
    groups = np.array([""] * len(orders) if pooled else timing.wave_names(table, options))
    loads, due = _loads(table, options), timing.due_times(table, options)
    release = (
        timing.releases(table, groups, options)
        if due is not None and options.start
        else np.full(len(orders), np.nan)
    )
    table.report_ignored(*COLUMNS)
    labels = {
        it: np.array([cell.text for cell in table.cells(it)])
        for it in ("location", "sku", "quantity", "batch")
        if it in table
    }

    _, first, order_of = np.unique(orders, return_index=True, return_inverse=True)
    for at in np.flatnonzero(groups != groups[first][order_of])[:1].tolist():
        earlier = first[order_of[at]]
        cause = f"order {orders[at]} is in {groups[at]} here, and in {groups[earlier]}"
        cause += f" on line {table.rows[earlier].line}"
        raise InputError(
            f"{cause}; an order is never split", table.sheet.source, table.rows[at].line
        )
    totals = (
        np.bincount(order_of, loads) if options.capacity_in != "orders" else np.ones(len(first))
    )
    if options.capacity is None and len(first) > 1:
        raise InputError("there are several orders; give a cart's --capacity", table.sheet.source)
    capacity = options.capacity or math.inf
    for at in np.sort(first[totals > capacity * (1 + TOLERANCE)])[:1].tolist():
        cause = f"order {orders[at]} fits no cart: it comes to {totals[order_of[at]]:g}"
        raise InputError(
            f"{cause}, and the capacity is {capacity:g}", table.sheet.source, table.rows[at].line
        )

    waves, by_group = [], np.argsort(groups, kind="stable")
    for rows in sorted(
        np.split(by_group, np.unique(groups[by_group], return_index=True)[1][1:]),
        key=lambda it: it[0],
    ):
        starts, order = np.unique(first[order_of[rows]], return_inverse=True)
        if len(starts) > MAX_ORDERS:
            raise InputError(f"a wave is limited to {MAX_ORDERS:,} orders", table.sheet.source)
        wave = Wave(
            layout,
            Lines(rows + 1, order, x[rows], position[rows]),
            orders[starts].tolist(),
            totals[order_of[starts]],
            capacity,
            options.routing,
            f"{name} {groups[rows[0]]}".strip(),
            None if due is None else timing.shift(due[rows], order, release[rows[0]], options),
            labels={key: it[rows].tolist() for key, it in labels.items()},
        )
        waves.append(replace(wave, present=present.cost(wave, options.present)))
    return waves


def _places(table: Table, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """A position may be the second of a pair, as in [19.5, 21]."""

    def key(name: str) -> str:
        return re.sub(r"^0+(?=\d)", "", name.casefold())

    known = {key(name): x for name, x in layout.places.items()} | layout.places
    names = table.names("aisle")
    found = {name: known.get(name, known.get(key(name))) for name in dict.fromkeys(names)}
    for name in (name for name, x in found.items() if x is None):
        raise InputError(
            f"the layout has no aisle {name!r}",
            table.sheet.source,
            table.rows[names.index(name)].line,
        )
    cells = [
        it._replace(text=pair[1]) if (pair := _PAIR.fullmatch(it.text)) else it
        for it in table.cells("position")
    ]
    position = table.sheet.numbers(cells)
    for at in np.flatnonzero((position < layout.front) | (position > layout.back))[:1].tolist():
        cause = f"position {position[at]:g} is not between the cross aisles"
        cause += f" at {layout.front:g} and {layout.back:g}"
        raise InputError(cause, table.sheet.source, table.rows[at].line)
    return np.array([found[name] for name in names], float), position


def _located(table: Table, layout: Layout, options: PickingOptions) -> tuple[np.ndarray, ...]:
    theirs = table_of(
        options.locations, options, COLUMNS, ("location", *PLACED[1:]), all_mapped=False
    )
    places, known = np.column_stack(_places(theirs, layout)), dict[str, int]()
    for at, name in enumerate(theirs.names("location")):
        if (places[known.setdefault(name.casefold(), at)] != places[at]).any():
            raise InputError(
                f"location {name} is listed at another place too",
                theirs.sheet.source,
                theirs.rows[at].line,
            )
    rows = [known.get(name.casefold(), -1) for name in table.names("location")]
    if -1 in rows:
        line, _, name = table.cells("location")[rows.index(-1)]
        raise InputError(
            f"location {name} is not in {theirs.sheet.source}", table.sheet.source, line
        )
    return tuple(places[rows].T)


def _positive(table: Table, name: str) -> np.ndarray:
    values = table.numbers(name)[:, 0]
    for at in np.flatnonzero((values < 0) | (values > 1e12))[:1].tolist():
        raise InputError(
            f"{name} is {values[at]:g}, which cannot be", table.sheet.source, table.rows[at].line
        )
    return values


def _loads(table: Table, options: PickingOptions) -> np.ndarray:
    if options.capacity_in == "weight" and "weight" in table:
        return _positive(table, "weight")
    if options.capacity_in == "weight" and "unit_weight" not in table:
        raise InputError(
            "a capacity in weight needs the column weight or unit_weight",
            table.sheet.source,
            table.header.line,
        )
    quantity = _positive(table, "quantity") if "quantity" in table else np.ones(len(table.rows))
    return (
        quantity * _positive(table, "unit_weight") if options.capacity_in == "weight" else quantity
    )
