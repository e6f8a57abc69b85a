"""The columns of a table of vehicles, and how they are found."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np

from stowline.io import fits
from stowline.io.body import Body
from stowline.io.cells import HEADER_WITHIN, is_blank
from stowline.io.headers import about_rivals, column_labels, columns_named, ignored_columns
from stowline.io.options import TableOptions, told_columns
from stowline.io.questions import about_unread
from stowline.io.roles import Role
from stowline.io.tables import Document, Row, Sheet, Table
from stowline.routing.io.stops import headers, words
from stowline.routing.io.stops.measures import CURRENCY

_VEHICLE = ("vehicle", "vehicles", "truck", "van", "driver")
_LIMIT = ("max", "maximum", "limit", "longest", "most", "route", "tour", "per", "day", "daily")
_COST = ("cost", "costs", "rate", "price", "per", "variable", "unit", "wage", *_VEHICLE)
_PLACE = ("id", "location", "depot", "point", "at", *_VEHICLE)
_SHIFT = ("time", "shift", "work", "working", "tw", "window", *_VEHICLE)
_BREAK = ("break", "lunch", "rest", "pause")
_AXES = {"lat": ("lat", "latitude"), "lon": ("lon", "lng", "long", "longitude"), "x": "x", "y": "y"}


def _each(firsts: Sequence[str], seconds: Sequence[str]) -> list[str]:
    return [f"{first} {second}".strip() for first in firsts for second in seconds]


def _rate(*units: str) -> Role:
    phrases = _each(("cost", "costs", "rate", "price", "wage"), units)
    return Role(_each(("per",), units), phrases, fillers=_COST)


def _limit(*measures: str, names: Sequence[str] = ()) -> Role:
    phrases = _each(("max", "maximum", "limit", "longest", "most"), measures)
    return Role(names, phrases, fillers=(*_LIMIT, "time", "duration", "no", "number"))


COLUMNS = {
    "name": Role(
        names=("id", "type", "plate", "registration", "reg", "licence plate", "license plate"),
        words=("name", "vehicle", "truck", "van", "driver"),
        fillers=("id", "type", "no", "nr", "code"),
    ),
    "count": Role(
        names=("number", "quantity", "qty", "units", "amount", "how many", "fleet size"),
        words=("count", "available", "vehicles", "trucks", "vans"),
        fillers=("number", "num", "no", "nr", "vehicle"),
    ),
    "fixed_cost": Role(
        names=("fixed",),
        words=_each(("cost", "costs", "rate"), ("fixed", "day", "daily", "route", "use")),
        fillers=_COST,
    ),
    "cost_per_km": _rate("km", "kilometre", "kilometer"),
    "cost_per_mile": _rate("mile", "mi"),
    "distance_cost": _rate("distance"),
    "cost_per_hour": _rate("hour", "h", "hr", "hourly"),
    "cost_per_minute": _rate("min", "minute"),
    "time_cost": _rate("time", "duration"),
    "start": Role(("from",), ("start", "depot", "home", "base", "origin"), fillers=_PLACE),
    "end": Role(("to",), ("end", "end depot", "finish", "destination"), fillers=_PLACE),
    **{
        f"start_{axis}": Role(words=_each(("", "start", "home", "depot"), names), fillers=_PLACE)
        for axis, names in _AXES.items()
    },
    **{
        f"end_{axis}": Role(words=_each(("end", "finish"), names), fillers=_PLACE)
        for axis, names in _AXES.items()
    },
    "returns": Role(("return", "return to depot", "returns to depot", "round trip")),
    "shift_start": Role(
        names=("opens", "available from", "tw early", "earliest", "earliest start", "departure"),
        words=_each(("start", "from", "begin"), ("time", "shift", "work", "working", "tw")),
        fillers=_SHIFT,
    ),
    "shift_end": Role(
        names=("closes", "available until", "available to", "until", "tw late", "latest"),
        words=(*_each(("end", "to", "finish"), _SHIFT[:5]), "latest end", "latest return"),
        fillers=_SHIFT,
    ),
    "hours": Role(("shift", "working hours", "work hours", "shift hours", "window", "time window")),
    "max_duration": _limit(
        *("duration", "hours", "time", "shift", "work", "working"),
        names=("shift duration", "shift length", "route duration"),
    ),
    "max_driving": _limit(
        *_each(("driving", "drive", "travel"), ("", "time", "hours", "duration"))
    ),
    "max_distance": _limit("distance", "km", "miles", "mileage", names=("range", "range km")),
    "max_stops": _limit("stops", "jobs", "tasks", "orders", "drops", "visits", "deliveries"),
    "speed": Role(words=("speed",), fillers=("average", "avg", "kmh", "kph", "kmph", "mph", "per")),
    "speed_factor": Role(words=("speed factor", "speed multiplier")),
    "profile": Role(words=("profile",), fillers=("routing", "travel", "matrix", *_VEHICLE)),
    "vehicle_skills": Role(
        words=_each(("", *_VEHICLE), ("skill", "skills", "equipment", "capabilities", "features")),
    ),
    "reload": Role(words=("reload", "reload depot", "reload depots"), fillers=("at", "can")),
    "max_reloads": _limit("reloads", names=("reloads",)),
    "max_trips": _limit("trips", names=("trips",)),
}
BREAKS = {
    "break": Role(words=_BREAK, fillers=("duration", "length", "time", "driver")),
    "break_window": Role(words=_each(_BREAK, ("window", "between")), fillers=("time", *_BREAK)),
    "break_opens": Role(
        words=_each(_BREAK, ("start", "from", "earliest", "opens", "earliest start")),
        fillers=("time", "window", *_BREAK),
    ),
    "break_closes": Role(
        words=_each(_BREAK, ("end", "to", "until", "latest", "closes", "latest start")),
        fillers=("time", "window", *_BREAK),
    ),
}
_FAMILIES = re.compile(rf"({'|'.join(BREAKS)})\d?|capacity(_\w+)?")
# Under one of these headers, the cells say whether a place, a time or a length of time is meant.
_IF_TIMES = {"start": "shift_start", "end": "shift_end"}
_CONSTRAINT = re.compile(
    r"skill|depot|start|end\b|break|max|limit|capacit|cost|shift|hour|zone|area|region|territor"
    r"|allow|avail|active|status|reload|trip|speed|window|profile|home|return",
    re.IGNORECASE,
)
_HINTS = {
    "shift_start": fits.times,
    "shift_end": fits.times,
    "hours": fits.clock_ranges,
    "fixed_cost": fits.header_has("cost", "costs", "rate"),
    "cost_per_km": fits.header_has("cost", "costs", "rate"),
    "cost_per_hour": fits.header_has("cost", "costs", "rate"),
}


def is_role(name: str) -> bool:
    """Return whether a name is ours for a column of the fleet."""
    return name in COLUMNS or _FAMILIES.fullmatch(name) is not None


def find_fleet(source: Any, options: TableOptions, kinds: Collection[str]) -> Table:
    """Return the table of vehicles. `kinds` are those of load that the stops' headers may name."""
    # `--sheet` is about the stops, which may be in the same workbook.
    document = Document(source, msgspec.structs.replace(options, sheet=None), side=True)
    sheet = document.sheet(lambda sheet: _is_fleet(sheet, kinds))
    position = _header_position(sheet, kinds)
    candidates = _candidates(sheet, position, kinds)
    if not candidates:
        cause = "expected a header with columns such as name, count and capacity"
        raise sheet.error(f"{cause}. Name other headers with --columns or --mapping")
    header = Row(sheet.lines[position], sheet.records[position])
    body = Body.under(sheet, position, [columns[0] for columns in candidates.values()])
    table = Table(sheet, header, {}, body, np.arange(len(body.records)))
    for role, theirs in told_columns(options).items():
        if is_role(role) and not columns_named(header.cells, {role: [theirs]}):
            raise table.error(f"no column is named {theirs}")
    for role, columns in candidates.items():
        if role == "name":
            columns = [max(columns, key=lambda column: len(set(table.filled_cells(column))))]
        if len(columns) > 1:
            raise table.error(about_rivals(header.cells, role, columns, options))
        table.places[role] = columns[0]
    return table


def ask(table: Table, options: TableOptions) -> None:
    """Stop if unread columns look like limits or costs. There is no question with a mapping."""
    labels = column_labels(table.header.cells)
    unread = {}
    for column, header in table.unread(*table.places).items():
        texts = table.filled_cells(column)
        roles = [role for role, test in _HINTS.items() if role not in table and test(header, texts)]
        is_number = fits.numbers(header, texts)
        load = headers.load_header(header)
        if is_number and load and not roles:
            roles = [headers.load_role("capacity", load.kind), "capacity", "count"]
            roles = [role for role in dict.fromkeys(roles) if role not in table]
        is_flag = all(map(words.is_yes_or_no, texts)) and not fits.is_label(header)
        is_named = _CONSTRAINT.search(header) and not re.search("(?i)note|comment|address", header)
        if texts and (roles or is_number or is_flag or is_named):
            unread[labels[column]] = roles
    if unread and not table.mapping:
        raise table.error(about_unread(unread, options))
    table.report_ignored(*table.places)


def _is_fleet(sheet: Sheet, kinds: Collection[str]) -> bool:
    """Return whether a sheet has a column that a table of stops would not have."""
    if not sheet.records:
        return False
    position = _header_position(sheet, kinds)
    roles = _candidates(sheet, position, kinds)
    cells = " ".join(sheet.records[position]).casefold()
    own = ("cost", "max_", "break", "speed", "profile", "reload")
    has_own = any(word in role for role in roles for word in own)
    return len(roles) > 1 and (has_own or bool(re.search(r"capacit|max|payload|\bcount\b", cells)))


def _header_position(sheet: Sheet, kinds: Collection[str]) -> int:
    """Return the first of the rows with the most of our columns."""
    positions = range(min(HEADER_WITHIN, len(sheet.records)))
    return max(positions, key=lambda position: len(_candidates(sheet, position, kinds)))


def _candidates(sheet: Sheet, position: int, kinds: Collection[str]) -> dict[str, list[int]]:
    """Return the columns that could have each role, if this row is the header."""
    cells = sheet.records[position]
    named = dict(sheet.mapping.columns) if sheet.mapping else {}
    named |= {role: [theirs] for role, theirs in told_columns(sheet.options).items()}
    given = columns_named(cells, {role: own for role, own in named.items() if is_role(role)})
    taken = ignored_columns(cells, sheet.options).union(*given.values())
    found = defaultdict(list)
    for column, cell in enumerate(cells):
        if column in taken or not any(map(str.isalpha, cell)):
            continue
        below = (row[column] for row in sheet.records[position + 1 :][:50] if column < len(row))
        role = _role_of(cell, [text for text in below if not is_blank(text)], kinds)
        if role and role not in given:
            found[role].append(column)
    return given | found


def _role_of(header: str, texts: list[str], kinds: Collection[str]) -> str | None:
    rest, number = headers.without_number(header)
    if role := headers.best_role(rest, BREAKS):
        is_window = role == "break" and fits.clock_ranges("", texts)
        return ("break_window" if is_window else role) + number
    role = headers.best_role(CURRENCY.sub(" cost ", header), COLUMNS)
    if role in _IF_TIMES and fits.times("", texts):
        return _IF_TIMES[role]
    if role == "hours" and texts and not any(re.search(r"[-–—~]|to|any", text) for text in texts):
        return "max_duration"
    if role in ("count", "max_reloads") and any(text.isalpha() for text in texts):
        if all(map(words.is_yes_or_no, texts)):
            return "count" if role == "count" else "reload"
        if role == "max_reloads" and "max" not in header.casefold():
            return "reload"
    load = headers.load_header(header)
    if role or load is None:
        return role
    is_known = load.is_usual or not load.kind
    if load.side == "capacity" or (load.side == "max" and (is_known or load.kind in kinds)):
        return headers.load_role("capacity", load.kind)
    return headers.load_role("capacity", load.kind) if is_known and not load.side else None
