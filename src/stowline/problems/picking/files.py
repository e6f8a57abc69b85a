"""Which reader an input goes to; and pick lists, as CSV and as a page to print."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.core.problem import Result
from stowline.io.files import csv_text, stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document
from stowline.problems.picking import hessler, present, sheets
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.options import PickingOptions

LABELS = ("location", "sku", "quantity")
HEADER = ("instance", "cart", "stop", "row", "order", "aisle", "position", *LABELS)
_STYLE = """body { font: 11pt/1.4 system-ui, sans-serif; margin: 1.5rem; }
section { break-before: page; } h1, h2 { font-size: 1.2rem; } tr { break-inside: avoid; }
table { border-collapse: collapse; width: 100%; }
th, td { border-bottom: 1px solid #bbb; padding: .25rem .5rem; text-align: left; }"""


def read(path: Path, options: PickingOptions) -> list[Wave]:
    """Return the waves in a table of order lines, or in one of Heßler and Irnich's files."""
    options = sheets.with_column_of_waves(with_mapping_loaded(options))
    document = Document(path, options)
    if not hessler.is_theirs(document.text):
        return sheets.read(document, stem(path), options)
    if options.layout is not None:
        raise InputError("this file has its own layout; drop --layout", path)
    wave = hessler.read(document.text, path, options.routing)
    return [replace(wave, present=present.cost(wave, options.present))]


def convert(data: Any, options: PickingOptions) -> list[Wave]:
    """Return the waves in a data frame."""
    if isinstance(data, Wave):
        return [data]
    return sheets.read(data, "orders", sheets.with_column_of_waves(with_mapping_loaded(options)))


def texts(wave: Wave) -> dict[str, str]:
    layout, lines, aisle = wave.layout, wave.lines, _aisles(wave)
    rows = zip(
        (lines.order + 1).tolist(),
        map(aisle.get, lines.x.tolist()),
        lines.position.tolist(),
        strict=True,
    )
    toml = (
        f"# {wave.name}.csv was made for --capacity {wave.capacity:g}\n"
        f"aisles = {layout.aisles}\naisle_pitch = {layout.aisle_pitch}\n"
        f"cross_aisles = {list(layout.cross_aisles)}\ndepot = {{ aisle = {layout.depot.aisle} }}\n"
    )
    return {
        f"{wave.name}.csv": csv_text(("order", "aisle", "position"), rows),
        f"{wave.name}.toml": toml,
    }


def export(suffix: str, solved: Sequence[tuple[Wave, Result]]) -> str:
    if suffix == ".csv":
        return csv_text(HEADER, (row for each in solved for row in _stops(*each)))
    parts = [f"<h1>Pick lists</h1><p>{escape(total([it for _, it in solved]) or '')}</p>"]
    for wave, result in solved:
        shown = [at for at, name in enumerate(HEADER) if at in (2, 4, 5, 6) or name in wave.labels]
        for cart, stops in groupby(_stops(wave, result), lambda it: it[1]):
            walked = result.details["distances"][cart - 1]
            parts.append(
                f"<section><h2>{escape(wave.name)}: cart {cart} of {result.details['carts']}, "
                f"distance {walked:,.6g}</h2>"
            )
            parts.append(
                f"<table><thead>{_cells('th', [HEADER[at] for at in shown], 'picked')}</thead>"
            )
            parts += [
                *(_cells("td", [stop[at] for at in shown], "☐") for stop in stops),
                "</table></section>",
            ]
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Pick lists</title>'
    return "\n".join([head, f"<style>{_STYLE}</style>", *parts, "</html>\n"])


def total(results: Sequence[Result]) -> str | None:
    details = [it.details for it in results if "present_distance" in it.details]
    if not details:
        return None
    ours, theirs = (sum(it[key] for it in details) for key in ("distance", "present_distance"))
    return (
        f"In all, {sum(it['carts'] for it in details):,} carts walk {ours:,.0f}, against "
        f"{theirs:,.0f} by {details[0]['present_method']}: {1 - ours / (theirs or 1):.1%} saved."
    )


def _aisles(wave: Wave) -> dict[float, str]:
    return {x: name for name, x in wave.layout.places.items()}


def _stops(wave: Wave, result: Result) -> Iterator[tuple[Any, ...]]:
    line_of, aisle = {row: at for at, row in enumerate(wave.lines.row.tolist())}, _aisles(wave)
    _, order, x, position = (it.tolist() for it in wave.lines)
    for cart, rows in enumerate(result.solution or (), 1):
        for stop, row in enumerate(rows, 1):
            at = line_of[row]
            labels = (wave.labels[it][at] if it in wave.labels else "" for it in LABELS)
            yield (
                wave.name,
                cart,
                stop,
                row,
                wave.orders[order[at]],
                aisle[x[at]],
                position[at],
                *labels,
            )


def _cells(tag: str, cells: Sequence[Any], last: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(it))}</{tag}>' for it in (*cells, last))}</tr>"
