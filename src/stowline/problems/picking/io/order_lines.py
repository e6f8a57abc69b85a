"""Waves from a table of order lines."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.core.results import Unassigned
from stowline.io.tables import Table, read_rows, table_of
from stowline.io.toml import layout_from
from stowline.problems.picking.instance import MAX_ORDERS, TOLERANCE, Lines, Wave
from stowline.problems.picking.io import columns, loads, timing
from stowline.problems.picking.io.options import PickingOptions
from stowline.problems.picking.layout import Layout
from stowline.problems.picking.present import present_method

# A table needs one of these sets of columns: order lines in either form, or a list of locations.
WITH_AISLES = ("order", "aisle", "position")
WITH_LOCATIONS = ("order", "location")
LOCATION_LIST = ("location", "aisle", "position")
LABELS = ("location", "sku", "quantity", "batch")
_PAIR = re.compile(r"[\[(]\s*[^,;]+[,;]\s*([^,;]+?)\s*[\])]")


class OrderLines(NamedTuple):
    """The columns of a table of order lines. `row` counts from 1, and includes skipped rows."""

    row: np.ndarray
    order: np.ndarray
    wave: np.ndarray
    x: np.ndarray
    position: np.ndarray
    first_row: np.ndarray  # It is the index, in these columns, of the first line of the order.
    order_load: np.ndarray
    due: np.ndarray | None
    release: np.ndarray
    labels: dict[str, np.ndarray]
    quantity: np.ndarray | None


def read(source: object, name: str, options: PickingOptions) -> list[Wave]:
    """Return the waves in a `Document` or a data frame."""
    layout = layout_from(Layout, options.layout)
    roles = columns.roles_for(options)
    if options.locations is None:
        tables = [table_of(source, options, roles, WITH_AISLES)]
    else:
        tables = [
            table_of(source, options, roles, WITH_LOCATIONS, all_mapped=False),
            table_of(options.locations, options, roles, LOCATION_LIST, all_mapped=False, side=True),
        ]

    def waves(table: Table, locations: Table | None = None) -> list[Wave]:
        lines = _order_lines(table, locations, layout, options)
        return _waves(table, lines, layout, name, options)

    result, _ = read_rows(waves, *tables)
    return result


def with_column_of_waves(options: PickingOptions) -> PickingOptions:
    """Return the options with the column that `--wave` names added to `--columns`."""
    if not options.wave or options.is_pooled:
        return options
    return msgspec.structs.replace(options, columns=f"{options.columns or ''},wave={options.wave}")


def _order_lines(
    table: Table, locations: Table | None, layout: Layout, options: PickingOptions
) -> OrderLines:
    x, position = (
        _points_by_location(table, locations, layout) if locations else _points(table, layout)
    )
    orders = np.array(table.names("order"))
    wave_names = timing.wave_names(table, options)
    columns.ask_about_unread(table, wave_names, options)
    waves = np.array(wave_names)
    _, first_rows, order_of = np.unique(orders, return_index=True, return_inverse=True)
    first_row = first_rows[order_of]
    order_load = loads.order_loads(table, first_row, options)
    due = timing.due_times(table, options)
    release = np.full(len(table), np.nan)
    if due is not None and options.start:
        release = timing.releases(table, waves, options)
    labels = {role: np.array(table.texts(role)) for role in LABELS if role in table}
    return OrderLines(
        table.indices + 1, orders, waves, x, position, first_row, order_load, due, release, labels,
        loads.listed_quantities(table),
    )  # fmt: skip


def _waves(
    table: Table, lines: OrderLines, layout: Layout, name: str, options: PickingOptions
) -> list[Wave]:
    _check_unsplit(table, lines)
    if options.capacity is None and lines.first_row.any():
        raise InputError("there are several orders; give a cart's --capacity", table.source)
    waves = []
    for rows in _rows_by_wave(lines.wave):
        wave = _wave(lines, rows, layout, options)
        if len(wave.orders) > MAX_ORDERS:
            raise InputError(f"a wave is limited to {MAX_ORDERS:,} orders", table.source)
        wave_name = f"{name} {lines.wave[rows[0]]}".strip()
        wave = replace(wave, name=wave_name)
        waves.append(replace(wave, present=present_method(wave, options.present)))
    return waves


def _wave(lines: OrderLines, rows: np.ndarray, layout: Layout, options: PickingOptions) -> Wave:
    """Return the wave of the lines in `rows`, with the orders that fit no cart set aside."""
    capacity = options.capacity or math.inf
    fits = lines.order_load[rows] <= capacity * (1 + TOLERANCE)
    unassigned = [
        _too_large(str(lines.order[row]), lines.order_load[row], capacity)
        for row in np.unique(lines.first_row[rows[~fits]])
    ]
    rows = rows[fits]
    starts, order = np.unique(lines.first_row[rows], return_inverse=True)
    shift = None
    if lines.due is not None and len(rows):
        shift = timing.shift(lines.due[rows], order, lines.release[rows[0]], options)
    return Wave(
        layout,
        Lines(lines.row[rows], order, lines.x[rows], lines.position[rows]),
        lines.order[starts].tolist(),
        lines.order_load[starts],
        capacity,
        options.routing,
        shift=shift,
        labels={role: texts[rows].tolist() for role, texts in lines.labels.items()},
        unassigned=unassigned,
        quantities=None if lines.quantity is None else lines.quantity[rows],
    )


def _too_large(order: str, load: float, capacity: float) -> Unassigned:
    reason = f"order {order} fits no cart: it comes to {load:g}, and the capacity is {capacity:g}"
    return Unassigned(order, reason)


def _rows_by_wave(waves: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each wave, with the waves in order of appearance."""
    by_wave = np.argsort(waves, kind="stable")
    _, starts = np.unique(waves[by_wave], return_index=True)
    return sorted(np.split(by_wave, starts[1:]), key=lambda rows: rows[0])


def _check_unsplit(table: Table, lines: OrderLines) -> None:
    first_row = lines.first_row

    def describe(row: int) -> str:
        earlier = first_row[row]
        here = f"order {lines.order[row]} is in {lines.wave[row]} here"
        there = f"in {lines.wave[earlier]} on line {table.lines[earlier]}"
        return f"{here}, and {there}; an order is never split"

    table.refuse(lines.wave != lines.wave[first_row], "an order is in two waves", describe)


def _points(table: Table, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's x and position, which may be the second of a pair, as in [19.5, 21]."""

    def key(name: str) -> str:
        return re.sub(r"^0+(?=\d)", "", name.casefold())

    known = {key(name): x for name, x in layout.x_by_aisle.items()} | layout.x_by_aisle
    names = table.names("aisle", may_be_na=True)
    found = {name: known.get(name, known.get(key(name), math.nan)) for name in set(names)}
    x = np.array([found[name] for name in names], float)
    cause = "the layout has no such aisle"
    table.refuse(np.isnan(x), cause, lambda row: f"the layout has no aisle {names[row]!r}")
    cells = [
        cell._replace(text=pair[1]) if (pair := _PAIR.fullmatch(cell.text)) else cell
        for cell in table.cells("position")
    ]
    position = table.sheet.numbers(cells)
    outside = f"is not between the cross aisles at {layout.front:g} and {layout.back:g}"
    table.refuse(
        (position < layout.front) | (position > layout.back),
        f"position {outside}",
        lambda row: f"position {position[row]:g} {outside}",
    )
    return x, position


def _points_by_location(
    table: Table, locations: Table, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's x and position, by its location."""
    x, position = _points(locations, layout)
    listed = locations.names("location", may_be_na=True)
    first_rows: dict[str, int] = {}
    first = [first_rows.setdefault(name.casefold(), row) for row, name in enumerate(listed)]
    locations.refuse(
        (x != x[first]) | (position != position[first]),
        "a location is listed at another place too",
        lambda row: f"location {listed[row]} is listed at another place too",
    )
    names = table.names("location", may_be_na=True)
    rows = np.array([first_rows.get(name.casefold(), -1) for name in names])
    table.refuse(
        rows < 0,
        f"the location is not in {locations.source}",
        lambda row: f"location {names[row]} is not in {locations.source}",
    )
    return x[rows], position[rows]
