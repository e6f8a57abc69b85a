"""Waves from a table of order lines."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import msgspec
import numpy as np

from stowline.core import clocks
from stowline.core.errors import InputError
from stowline.core.tables import Cell, Table, header_key, is_blank, table_of
from stowline.core.times import DAY, TimeReader, stamp, to_seconds
from stowline.problems.picking import present
from stowline.problems.picking.instance import MAX_ORDERS, TOLERANCE, Lines, Shift, Wave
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
DAY_MINUTES = DAY / 60
PLACED, LOCATED = ("order", "aisle", "position"), ("order", "location")
_PAIR = re.compile(r"[\[(]\s*[^,;]+[,;]\s*([^,;]+?)\s*[\])]")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)


def read(source: object, name: str, options: PickingOptions) -> list[Wave]:
    layout, pooled = layout_of(options.layout), (options.wave or "").casefold() == "none"
    if options.wave and not pooled:
        options = msgspec.structs.replace(
            options, columns=f"{options.columns or ''},wave={options.wave}"
        )
    alone = options.locations is None
    table = table_of(source, options, COLUMNS, PLACED if alone else LOCATED, all_mapped=alone)
    x, position = _places(table, layout) if alone else _located(table, layout, options)
    orders = np.array(_texts(table, "order"))
    groups = np.array([""] * len(orders) if pooled else _groups(table, options))
    loads, due = _loads(table, options), _due(table, options)
    release = (
        _releases(table, groups, options)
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
            None if due is None else _shift(due[rows], order, release[rows[0]], options),
            labels={key: it[rows].tolist() for key, it in labels.items()},
        )
        waves.append(replace(wave, present=present.cost(wave, options.present)))
    return waves


def _texts(table: Table, name: str) -> list[str]:
    """With whole numbers that a spreadsheet has made decimal put right."""
    for line, _, text in table.cells(name):
        if not text or len(text) > 200:
            raise InputError(
                f"{name} is {'too long' if text else 'empty'}", table.sheet.source, line
            )
    return [re.sub(r"^(\d+)[.,]0$", r"\1", cell.text) for cell in table.cells(name)]


def _places(table: Table, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """A position may be the second of a pair, as in [19.5, 21]."""

    def key(name: str) -> str:
        return re.sub(r"^0+(?=\d)", "", name.casefold())

    known = {key(name): x for name, x in layout.places.items()} | layout.places
    names = _texts(table, "aisle")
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
    for at, name in enumerate(_texts(theirs, "location")):
        if (places[known.setdefault(name.casefold(), at)] != places[at]).any():
            raise InputError(
                f"location {name} is listed at another place too",
                theirs.sheet.source,
                theirs.rows[at].line,
            )
    rows = [known.get(name.casefold(), -1) for name in _texts(table, "location")]
    if -1 in rows:
        line, _, name = table.cells("location")[rows.index(-1)]
        raise InputError(
            f"location {name} is not in {theirs.sheet.source}", table.sheet.source, line
        )
    return tuple(places[rows].T)


def _groups(table: Table, options: PickingOptions) -> Sequence[str]:
    names = [""] * len(table.rows) if "wave" not in table else _texts(table, "wave")
    if options.wave is None:
        _ask_about_dates(table, options, names)
    if options.window is None:
        return names
    span = DAY if options.window.casefold() == "day" else 60 * clocks.span_minutes(options.window)
    if not 1 <= span <= DAY:
        raise InputError(f"the window {options.window!r} is not day, or a length like 2h or 30min")
    seconds, is_dated = _seconds(table, "wave", options)
    if np.isnan(seconds).any():
        raise InputError(
            "wave is no time", table.sheet.source, table.rows[int(np.isnan(seconds).argmax())].line
        )
    begins = seconds - seconds % DAY % span
    return [
        stamp(it, None)[0 if is_dated else 11 : 10 if span == DAY else 16] for it in begins.tolist()
    ]


def _ask_about_dates(table: Table, options: PickingOptions, waves: Sequence[str]) -> None:
    """Where a wave, or the whole file, holds several."""
    if options.window and "wave" not in table:
        raise InputError("--window needs a column; name it with --wave")
    for at, name in enumerate(table.header.cells):
        if at in table.places.values() or options.window:
            continue
        pairs = {
            (wave, row[at])
            for wave, (_, row) in zip(waves, table.rows, strict=True)
            if at < len(row) and not is_blank(row[at])
        }
        texts = {text for _, text in pairs}
        dated = [(wave, match[0]) for wave, text in pairs if (match := _DATE.match(text))]
        dates, days = {it for _, it in dated}, set(dated) or pairs
        is_date = header_key(name).endswith(("date", "day")) or 2 * len(dated) > len(pairs)
        if is_date and len(days) > len({wave for wave, _ in days}):
            by_day = " --window day" * (len(texts) > len(dates) > 0)
            raise InputError(
                f"the column {name} has {len(dates or texts)} dates. May orders of different "
                f'days share a cart? If not, add --wave "{name}"{by_day}; if so, add --wave none',
                table.sheet.source,
                table.header.line,
            )


def _seconds(table: Table, name: str, options: PickingOptions) -> tuple[np.ndarray, bool]:
    """On the wall clock, NaN where blank; and whether they have dates."""
    cells = table.cells(name)
    given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
    minutes = np.full(len(cells), np.nan)
    minutes[given] = [
        *map(clocks.clock_minutes, clocks.with_colons([cells[at].text for at in given]))
    ]
    if np.isfinite(minutes[given]).all():
        return 60 * minutes, False
    reader = TimeReader(options)
    [seconds] = reader.columns(table, name)
    return np.array([reader.on_the_wall(it) for it in seconds.tolist()]), True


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


def _due(table: Table, options: PickingOptions) -> np.ndarray | None:
    """Minutes: after the wave's start, or else from a midnight, where `--start` is given."""
    cells: list[Cell] = table.cells("due") if "due" in table else []
    given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
    if not given:
        if options.lateness:
            raise InputError(
                "--lateness needs the column due", table.sheet.source, table.header.line
            )
        return None
    due = np.full(len(cells), np.inf)
    if options.start is None:
        if any(
            ":" in it or _DATE.match(it)
            for it in clocks.with_colons([cells[at].text for at in given])
        ):
            raise InputError(
                "due times need --start, as in --start 08:00",
                table.sheet.source,
                cells[given[0]].line,
            )
        due[given] = table.sheet.numbers([cells[at] for at in given])
    elif math.isnan(clocks.clock_minutes(options.start)):
        raise InputError(f"the start {options.start!r} is no time like 08:00")
    else:
        due[given] = _seconds(table, "due", options)[0][given] / 60
        due[[at for at in given if _DATE.fullmatch(cells[at].text)]] += (
            DAY_MINUTES  # that day's end
        )
    return due


def _releases(table: Table, groups: np.ndarray, options: PickingOptions) -> np.ndarray:
    """When each line's wave is released, in minutes, if the waves are dates or times; or NaN."""
    names = set(groups.tolist())
    if options.window:
        whole = {it: it if "-" in it else f"1970-01-01T{it}" for it in names}
        return np.array(
            [to_seconds(datetime.fromisoformat(whole[it]), None) / 60 for it in groups.tolist()]
        )
    if all(_DATE.match(it) or clocks.clock_minutes(it) >= 0 for it in names):
        return _seconds(table, "wave", options)[0] / 60
    return np.full(len(groups), np.nan)


def _shift(due: np.ndarray, order: np.ndarray, release: float, options: PickingOptions) -> Shift:
    """An order is due when the first of its lines is.

    A wave starts at `--start` on its own day, or at its release if that is later. Without a day of
    its own, it starts at the last `--start` before its first due time.
    """
    earliest = np.full(order.max() + 1, np.inf)
    np.minimum.at(earliest, order, due)
    if options.start is not None and (first := earliest.min()) < np.inf:
        start = clocks.clock_minutes(options.start)
        begins = np.fmax(start, release % DAY_MINUTES)
        if first < 2 * DAY_MINUTES:  # times of day: those before the start are tomorrow's
            earliest += DAY_MINUTES * (earliest < start) - begins
        elif release >= 2 * DAY_MINUTES:
            earliest -= release - release % DAY_MINUTES + begins
        else:
            earliest -= first - (first - start) % DAY_MINUTES + begins - start
    return Shift(
        earliest,
        options.pickers,
        options.speed,
        options.line_seconds / 60,
        options.cart_seconds / 60,
        options.lateness,
    )
