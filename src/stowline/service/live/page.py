"""The read-only page. It runs no script and loads nothing, so it needs no more than one request."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple, Self

from stowline.core.errors import InputError
from stowline.problems.yard.live.persistent import PersistentYard
from stowline.problems.yard.live.reading import stack_name
from stowline.problems.yard.live.reports import (
    Flagged,
    GivenAdvice,
    Occupancy,
    ReservedSlot,
    ShadowReport,
    Tally,
)
from stowline.service.live import blocks
from stowline.service.live.markup import Markup, join, table, tag

MAX_LINES = 50  # A table lists this many.
MAX_BREACHES = 10  # A snapshot may have thousands.
MAX_DAYS = 60
REFRESH_SECONDS = 30
MISSING = "–"

STYLE = Markup(resources.files(__package__).joinpath("page.css").read_text("utf-8"))
STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{STYLE_HASH}'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# The empty icon keeps the browser from asking for one.
TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="{refresh}">
<title>Stowline: live yard</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>{body}</body>
</html>
"""


class View(NamedTuple):
    """What the page shows of a yard at one moment."""

    occupancy: Occupancy
    reservations: list[ReservedSlot]
    advice: list[GivenAdvice]
    flagged: list[Flagged]
    report: ShadowReport

    @classmethod
    def of(cls, yard: PersistentYard) -> Self:
        """Return a view that later events do not change."""
        return cls(
            yard.occupancy(),
            yard.reservations(),
            yard.recent_advice(MAX_LINES),
            yard.recent_breaches(MAX_LINES),
            yard.shadow_report(),
        )


def render(view: View, block: str | None = None) -> str:
    """Return the page, with the pictures of all blocks or of the named one."""
    sections = {
        "Blocks": _blocks(view.occupancy, block),
        "Reservations": _reservations(view.reservations),
        "Recent advice": _advice(view.advice),
        "Flagged events": _flagged(view.flagged),
        "Over time": _days(view.report.days[-MAX_DAYS:]),
    }
    parts = [_header(view), _figures(view)]
    parts += [tag("section", tag("h2", title), content) for title, content in sections.items()]
    return TEMPLATE.format(refresh=REFRESH_SECONDS, style=STYLE, body=tag("main", *parts))


def _header(view: View) -> Markup:
    occupancy = view.occupancy
    status = "No event has been recorded yet."
    if occupancy.time:
        status = f"Event {occupancy.events:,} is the latest, at {_time(occupancy.time)}."
    note = tag("p", status, f" This page reloads every {REFRESH_SECONDS} seconds.", class_="note")
    return tag("header", tag("h1", "Live yard"), note)


def _figures(view: View) -> Markup:
    occupancy = view.occupancy
    total = view.report.total
    used = sum(block.used for block in occupancy.blocks)
    slots = sum(block.slots for block in occupancy.blocks)
    figures = {
        "Containers": f"{occupancy.containers:,}",
        "Occupancy": _number(used / slots, ".0%"),
        "In the overflow area": f"{occupancy.overflow:,}",
        "Flagged moves": f"{total.flagged:,}",
        "Agreement": _number(total.agreement, ".0%"),
        "Relocations per retrieval": _number(total.relocations_per_retrieval, ".2f"),
    }
    cards = [tag("div", tag("dt", name), tag("dd", value)) for name, value in figures.items()]
    return tag("dl", *cards)


def _blocks(occupancy: Occupancy, name: str | None) -> Markup:
    shown = [block for block in occupancy.blocks if name in (None, block.name)]
    if not shown:
        raise InputError(f"the layout has no block {name}")
    way_back = "" if name is None else tag("p", tag("a", "Show all blocks", href="."))
    return join([blocks.legend(), way_back, blocks.draw(shown)])


def _reservations(reservations: Sequence[ReservedSlot]) -> Markup:
    rows = [
        (each.container, stack_name(each.stack), _time(each.until))
        for each in reservations[:MAX_LINES]
    ]
    listing = table(("Container", "Stack", "Until"), rows, "No slot is reserved.")
    if len(reservations) <= MAX_LINES:
        return listing
    return join([listing, tag("p", f"There are {len(reservations):,} in all.", class_="note")])


def _advice(advice: Sequence[GivenAdvice]) -> Markup:
    rows = [
        (
            given.container,
            given.advised or "no legal slot",
            given.done or MISSING,
            tag("span", given.status, class_=given.status),
            _time(given.time),
        )
        for given in advice
    ]
    headings = ("Container", "Advised", "Done", "Outcome", "Asked at")
    return table(headings, rows, "No advice has been asked for yet.")


def _flagged(events: Sequence[Flagged]) -> Markup:
    rows = [
        (
            event.container or MISSING,
            join(tag("p", breach) for breach in event.breaches[:MAX_BREACHES]),
            event.kind,
            event.event_id,
            _time(event.time),
        )
        for event in events
    ]
    headings = ("Container", "Breaches", "Kind", "Event", "Time")
    return table(headings, rows, "No event has broken a rule.")


def _days(days: Sequence[Tally]) -> Markup:
    rows = [
        (
            day.day,
            _number(day.agreement, ".0%"),
            _number(day.relocations_per_retrieval, ".2f"),
            *(f"{n:,}" for n in (day.placements, day.retrievals, day.relocations, day.flagged)),
        )
        for day in reversed(days)
    ]
    headings = ["Day", "Agreement", "Per retrieval"]
    headings += ["Placements", "Retrievals", "Relocations", "Flagged"]
    listing = table(headings, rows, "No move has been recorded yet.")
    if not days:
        return listing
    agreements = {day.day: day.agreement for day in days}
    rates = {day.day: day.relocations_per_retrieval for day in days}
    highest_rate = max(filter(None, rates.values()), default=1)
    charts = [
        _chart("Agreement with the policy", agreements, 1, ".0%"),
        _chart("Relocations per retrieval", rates, highest_rate, ".2f"),
    ]
    return join([tag("div", *charts, class_="charts"), listing])


def _chart(title: str, values: dict[str | None, float | None], top: float, form: str) -> Markup:
    """Return a bar for each day, on a scale from 0 to `top`."""
    bars = []
    for position, (day, value) in enumerate(values.items()):
        height = round((value or 0) / top, 3)
        tip = tag("title", f"{day}: {_number(value, form)}")
        bars.append(tag("rect", tip, x=position + 0.1, y=1 - height, width=0.8, height=height))
    area = f"0 0 {len(values)} 1"
    plot = tag("svg", *bars, viewBox=area, preserveAspectRatio="none", role="img", aria_label=title)
    days = list(values)
    ends = [tag("span", day) for day in dict.fromkeys((days[0], days[-1]))]
    scale = tag("div", _number(top, form), class_="note")
    axis = tag("div", *ends, class_="axis note")
    return tag("figure", tag("figcaption", f"{title}, by day"), scale, plot, axis)


def _number(value: float | None, form: str) -> str:
    return MISSING if value is None else format(value, form)


def _time(time: str) -> str:
    return time.replace("T", " ")
