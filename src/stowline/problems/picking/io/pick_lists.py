"""Pick lists, as CSV and as a page to print, and the total saving."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.picking.instance import Wave

LABELS = ("location", "sku", "quantity")
_ALWAYS_PRINTED = ("stop", "order", "aisle", "position")
_STYLE = """body { font: 11pt/1.4 system-ui, sans-serif; margin: 1.5rem; }
section { break-before: page; } h1, h2 { font-size: 1.2rem; } tr { break-inside: avoid; }
table { border-collapse: collapse; width: 100%; }
th, td { border-bottom: 1px solid #bbb; padding: .25rem .5rem; text-align: left; }"""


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


def export(suffix: str, solved: Sequence[tuple[Wave, Result]]) -> str:
    """Return the pick lists as CSV, or else as HTML."""
    if suffix == ".csv":
        stops = (stop for wave, result in solved for stop in _stops(wave, result))
        return csv_text(Stop._fields, stops)
    summary = total([result for _, result in solved]) or ""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Pick lists</title>',
        f"<style>{_STYLE}</style>",
        f"<h1>Pick lists</h1><p>{escape(summary)}</p>",
    ]
    for wave, _ in solved:
        parts += _unassigned_list(wave)
    for wave, result in solved:
        parts += _printed_pages(wave, result)
    return "\n".join([*parts, "</html>\n"])


def total(results: Sequence[Result]) -> str | None:
    """Return the saving over all waves in a sentence, and how many orders were left out."""
    waves = [result.details for result in results if "present_distance" in result.details]
    if not waves:
        return None
    carts = sum(wave["carts"] for wave in waves)
    distance = sum(wave["distance"] for wave in waves)
    present = sum(wave["present_distance"] for wave in waves)
    saved = 1 - distance / present if present else 0.0
    text = (
        f"In all, {carts:,} carts walk {distance:,.0f}, against "
        f"{present:,.0f} by {waves[0]['present_method']}: {saved:.1%} saved."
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
        for stop, row in enumerate(rows, 1):
            line = line_of[row]
            labels = {name: wave.labels[name][line] for name in LABELS if name in wave.labels}
            yield Stop(
                wave.name, cart, stop, row, orders[line], aisles[line], positions[line], **labels
            )


def _unassigned_list(wave: Wave) -> list[str]:
    if not wave.unassigned:
        return []
    items = [f"<li>{escape(order.reason)}</li>" for order in wave.unassigned]
    return [f"<h2>{escape(wave.name)}: unassigned orders</h2><ul>", *items, "</ul>"]


def _printed_pages(wave: Wave, result: Result) -> Iterator[str]:
    """Yield the HTML of one sheet for each cart."""
    columns = [*_ALWAYS_PRINTED, *(name for name in LABELS if name in wave.labels)]
    cells_of = attrgetter(*columns)
    for cart, stops in groupby(_stops(wave, result), attrgetter("cart")):
        distance = result.details["distances"][cart - 1]
        title = f"{wave.name}: cart {cart} of {result.details['carts']}, distance {distance:,.6g}"
        yield f"<section><h2>{escape(title)}</h2>"
        yield f"<table><thead>{_row('th', [*columns, 'picked'])}</thead>"
        for stop in stops:
            yield _row("td", [*cells_of(stop), "☐"])
        yield "</table></section>"


def _row(tag: str, cells: Sequence[Any]) -> str:
    html = "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)
    return f"<tr>{html}</tr>"
