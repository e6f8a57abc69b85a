"""Pick lists, as CSV and as a page to print, and the total saving."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from stowline.core.results import Result
from stowline.core.words import counted
from stowline.io.files import csv_text
from stowline.problems.picking.instance import Wave

LABELS = ("location", "sku", "quantity")
_STYLE = """body { font: 11pt/1.4 system-ui, sans-serif; margin: 1.5rem; }
h2, p, li { overflow-wrap: anywhere; }
section { break-before: page; overflow-x: auto; } h1, h2 { font-size: 1.2rem; }
table { border-collapse: collapse; width: 100%; }
tbody { border-top: 1px solid #888; break-inside: avoid; } .total { font-weight: bold; }
th, td { padding: .25rem .5rem; text-align: left; vertical-align: top; }
@media screen and (max-width: 40rem) {
  body { margin: .5rem; } th, td { padding: .25rem .2rem; font-size: .75rem; }
}"""

# Different articles at one place are never added up.
_location_of = attrgetter("aisle", "position", "location", "sku")


class Stop(NamedTuple):
    """A line of a pick list. The fields are the columns of the CSV file."""

    instance: str
    cart: int
    stop: int
    row: int
    order: str
    aisle: str
    position: float
    location: str = ""
    sku: str = ""
    quantity: str = ""
    tote: int = 0  # Each order on a cart has one. They count from 1, in order of arrival.
    location_total: str = ""  # The cart takes this much of the article from this location in all.


def export(suffix: str, solved: Sequence[tuple[Wave, Result]]) -> str:
    """Return the pick lists as CSV, or else as HTML."""
    if suffix == ".csv":
        stops = (stop for wave, result in solved for stop in _stops(wave, result))
        return csv_text(Stop._fields, stops)
    summary = total([result for _, result in solved]) or ""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Pick lists</title>',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{_STYLE}</style>",
        f"<h1>Pick lists</h1><p>{escape(summary)}</p>",
    ]
    for wave, _ in solved:
        parts += _unassigned_list(wave)
    for wave, result in solved:
        parts += _printed_pages(wave, result)
    return "\n".join([*parts, "</html>\n"])


def total(results: Sequence[Result]) -> str | None:
    """Return the saving over all waves with its two parts, and how many orders were left out."""
    waves = [result.details for result in results if "present_distance" in result.details]
    if not waves:
        return None
    carts = sum(wave["carts"] for wave in waves)
    distance = sum(wave["distance"] for wave in waves)
    present = sum(wave["present_distance"] for wave in waves)
    routing = sum(wave["saved_by_routing"] for wave in waves)
    # Batching takes the rest of the rounded share, so that the printed parts add up too.
    saved_percent = round(100 * (present - distance) / (present or 1), 1)
    routing_percent = round(100 * routing / (present or 1), 1)
    text = (
        f"In all, {counted(carts, 'cart')} walk{'s' if carts == 1 else ''} {distance:,.0f}, "
        f"against {present:,.0f} by the present method ({waves[0]['present_method']}). "
        f"That saves {saved_percent:.1f}% of the distance: "
        f"{saved_percent - routing_percent:.1f}% by batching and {routing_percent:.1f}% by routing."
    )
    if unassigned := sum(len(wave.get("unassigned", ())) for wave in waves):
        text += f" Orders that fit no cart are left out: {unassigned:,}."
    return text


def _stops(wave: Wave, result: Result) -> Iterator[Stop]:
    line_of = {row: line for line, row in enumerate(wave.lines.row.tolist())}
    aisle_names = wave.layout.aisle_names
    orders = [wave.orders[order] for order in wave.lines.order.tolist()]
    aisles = [aisle_names[x] for x in wave.lines.x.tolist()]
    positions = wave.lines.position.tolist()
    for cart, rows in enumerate(result.solution or (), 1):
        lines = [line_of[row] for row in rows]
        stops = []
        for number, (row, line) in enumerate(zip(rows, lines, strict=True), 1):
            place = (orders[line], aisles[line], positions[line])
            labels: Any = {name: wave.labels[name][line] for name in LABELS if name in wave.labels}
            stops.append(Stop(wave.name, cart, number, row, *place, **labels))
        yield from _with_totes_and_totals(wave, stops, lines)


def _with_totes_and_totals(wave: Wave, stops: Sequence[Stop], lines: list[int]) -> Iterator[Stop]:
    """Yield the stops of one cart, whose indices among the wave's lines are `lines`."""
    orders = wave.lines.order[lines].tolist()
    tote_of = {order: tote for tote, order in enumerate(sorted(set(orders)), 1)}
    quantities = [1.0] * len(lines) if wave.quantities is None else wave.quantities[lines].tolist()
    totals: defaultdict[tuple, float] = defaultdict(float)
    for stop, quantity in zip(stops, quantities, strict=True):
        totals[_location_of(stop)] += quantity
    for stop, order in zip(stops, orders, strict=True):
        amount = totals[_location_of(stop)]
        text = "" if math.isnan(amount) else f"{amount:.12g}"
        yield stop._replace(tote=tote_of[order], location_total=text)


def _unassigned_list(wave: Wave) -> list[str]:
    if not wave.unassigned:
        return []
    items = [f"<li>{escape(order.reason)}</li>" for order in wave.unassigned]
    return [f"<h2>{escape(wave.name)}: unassigned orders</h2><ul>", *items, "</ul>"]


def _printed_pages(wave: Wave, result: Result) -> Iterator[str]:
    """Yield the HTML of one sheet for each cart."""
    of_location = ["aisle", "position", *(name for name in LABELS[:2] if name in wave.labels)]
    of_line = ["tote", "order", *(name for name in LABELS[2:] if name in wave.labels)]
    total_name = "total" if "quantity" in wave.labels else "lines"
    header = _cells("th", ["visit", *of_location, total_name, *of_line, "✓"])
    for cart, group in groupby(_stops(wave, result), attrgetter("cart")):
        stops = list(group)
        distance = result.details["distances"][cart - 1]
        title = f"{wave.name}: cart {cart} of {result.details['carts']}, distance {distance:,.6g}"
        totes = sorted({(stop.tote, stop.order) for stop in stops})
        contents = " ".join(f"Tote {tote} is for order {order}." for tote, order in totes)
        yield f"<section><h2>{escape(title)}</h2><p>{escape(contents)}</p>"
        yield f"<table><thead><tr>{header}</tr></thead>"
        by_location = defaultdict(list)
        for stop in stops:
            by_location[_location_of(stop)].append(stop)
        for number, picks in enumerate(by_location.values(), 1):
            yield _printed_location(number, picks, of_location, of_line)
        yield "</table></section>"


def _printed_location(
    number: int, picks: Sequence[Stop], of_location: Sequence[str], of_line: Sequence[str]
) -> str:
    """Return a location with its total, and beside it a row for each line that is picked there."""
    span = f' rowspan="{len(picks)}"'
    shared = _cells("td", [number, *attrgetter(*of_location)(picks[0])], span)
    shared += _cells("td", [picks[0].location_total], f'{span} class="total"')
    rows = [_cells("td", [*attrgetter(*of_line)(pick), "☐"]) for pick in picks]
    return f"<tbody><tr>{shared}{'</tr><tr>'.join(rows)}</tr></tbody>"


def _cells(tag: str, values: Sequence[Any], attributes: str = "") -> str:
    return "".join(f"<{tag}{attributes}>{escape(str(value))}</{tag}>" for value in values)
