"""The one question about all that a table of customers leaves open."""

import re
from collections.abc import Mapping
from dataclasses import replace

from stowline.io import fits
from stowline.io.dials import clock_minutes
from stowline.io.headers import column_labels
from stowline.io.questions import about_unread
from stowline.io.roles import header_words
from stowline.io.tables import Table, header_key
from stowline.routing.io.stops import depots
from stowline.routing.io.stops.columns import COLUMNS
from stowline.routing.io.stops.job_columns import WINDOW_ROLES
from stowline.routing.io.stops.options import StopOptions

# A plan would break a constraint under a header like these, unless a role takes it.
_UNSUPPORTED = re.compile(
    r"pick.?up|backhaul|skill|priorit|vehicle|driver|prize|penalt|release|preced|compatib|break",
    re.IGNORECASE,
)
# These are one of our roles if that is vacant, and otherwise a second load or a second window.
_SECOND = re.compile(
    r"volume|weight|pallet|demand|capacit|max|window|service|\btw|earliest|latest|deadline"
    r"|(?<![a-z])(kg|lbs?|m3|cbm)(?![a-z])",
    re.IGNORECASE,
)
_OF_A_FLEET = re.compile(r"skill|volume|weight|pallet|m3|cbm", re.IGNORECASE)
_TIME_WORD = re.compile(
    r"time|due|deadline|late(st)?|earl(y|iest)|ready|start|end|from|to|until|by|before|after"
    r"|cutoff|sla|promised?|slot|opens?|closes?|window|tw\d?|service|duration"
    r"|mins?|minutes|hours?|secs?|seconds|\w*(zeit|dauer|tijd)|frist|tiempo|tempo|temps|durée"
)
_HINTS = {
    "opens": {"from", "after", "start", "begin", "earliest"},
    "closes": {"by", "before", "until", "to", "end", "latest", "cutoff", "sla"},
}
_USUAL_STOP = 60  # A service time is seldom more minutes than this.
_LARGEST_GRADE = 12  # Numbers up to this are more often classes or ratings than deadlines.
_is_about_past = fits.header_has("order", "ordered", "booking", "booked", "last", "signup")


def ask(table: Table, options: StopOptions, possible_roles: Mapping[str, list[str]]) -> None:
    """Stop if unread columns could change the answer, or if several options are missing.

    `possible_roles` has the further roles that some unread columns could have, by their labels.
    """
    unread: dict[str, list[str]] = {}
    if not table.mapping:
        unread = _unread(table, options)
        for label, roles in possible_roles.items():
            unread[label] = list(dict.fromkeys([*roles, *unread.get(label, ())]))
    missing = []
    if options.fleet is None:
        missing = _missing_options(_with_likely_demand(table, unread), options)
    if unread:
        also = f"\nThe table also needs {_listed(missing)}" if missing else ""
        if options.fleet is None and any(map(_OF_A_FLEET.search, unread)):
            also += "\nSkills and further kinds of load are read with a --fleet"
        raise table.error(about_unread(unread, options) + also)
    if len(missing) > 1:
        raise table.error(f"the table needs {_listed(missing)}")


def _unread(table: Table, options: StopOptions) -> dict[str, list[str]]:
    """Return the columns to ask about, with their possible roles. A constraint may have none."""
    fitting = table.fitting_unread(*COLUMNS)
    labels = column_labels(table.header.cells)
    found = {}
    for column, header in table.unread(*table.places).items():
        texts = table.filled_cells(column)
        if options.fleet is not None and _is_named("demand", header) and fits.are_zeros(texts):
            continue
        roles = fitting.get(labels[column], [])
        roles = [role for role in roles if _matters(role, header, texts, table, options)]
        if _UNSUPPORTED.search(header):
            roles = []
        if roles or _is_constraint(header, texts) or _is_rival(header, texts, table):
            found[labels[column]] = _likeliest_first(roles, header, texts)
    # Of columns that could be either side of a window, the last is more likely a deadline.
    either = [label for label, roles in found.items() if roles[:2] == ["opens", "closes"]]
    if either and not _suggests("opens", either[-1]):
        found[either[-1]][:2] = ["closes", "opens"]
    return found


def _likeliest_first(roles: list[str], header: str, texts: list[str]) -> list[str]:
    is_short = fits.share(_is_usual_stop, texts) >= fits.MOST

    def rank(role: str) -> tuple[bool, bool]:
        fits_best = role == "demand" or (role == "service" and is_short)
        return not _suggests(role, header), not fits_best

    return sorted(roles, key=rank)


def _is_usual_stop(text: str) -> bool:
    return fits.number_in(text) <= _USUAL_STOP or clock_minutes(text) <= _USUAL_STOP


def _suggests(role: str, header: str) -> bool:
    return _is_named(role, header) or not _HINTS.get(role, set()).isdisjoint(header_words(header))


def _with_likely_demand(table: Table, unread: dict[str, list[str]]) -> Table:
    """Return the table as it will be once the question about its demands is answered."""
    labels = column_labels(table.header.cells)
    columns = [labels.index(label) for label, roles in unread.items() if roles[:1] == ["demand"]]
    return replace(table, places=table.places | {"demand": columns[0]}) if columns else table


def _matters(role: str, header: str, texts: list[str], table: Table, options: StopOptions) -> bool:
    """Return whether a column that fits a vacant role could change the answer in this run."""
    if role == "demand":
        has_loads = any(own.startswith("demand_") for own in table.places)
        return not has_loads and (options.capacity is not None or bool(_SECOND.search(header)))
    has_sides = "opens" in table or "closes" in table
    if (role == "window" and has_sides) or (role in ("opens", "closes") and "window" in table):
        return False
    names_time = any(map(_TIME_WORD.fullmatch, header_words(header)))
    if fits.dates(header, texts):
        could_bind = options.has_travel_times and not _is_about_past(header, texts)
        return len(set(texts)) > 1 and (names_time or could_bind)
    is_timed = has_sides or "window" in table or options.shift is not None
    is_clock = fits.clock_times(header, texts) or fits.clock_ranges(header, texts)
    if is_clock or names_time or options.has_travel_times:
        return True
    if role == "service":
        return is_timed
    # Without a speed, windows are in the unit of the distances, and they bind all the same.
    return any(fits.number_in(text) > _LARGEST_GRADE for text in texts)


def _is_constraint(header: str, texts: list[str]) -> bool:
    if fits.are_zeros(texts):
        return False
    if _UNSUPPORTED.search(header) or _SECOND.search(header):
        return not fits.is_label(header) or header_words(header)[-1:] == ["id"]
    return fits.clock_times(header, texts) or fits.clock_ranges(header, texts)


def _is_rival(header: str, texts: list[str], table: Table) -> bool:
    """Return whether a header names a role that was left vacant because several headers do."""
    roles = (name for name, role in COLUMNS.items() if role.fits and name not in table)
    return bool(texts) and any(_is_named(role, header) for role in roles)


def _is_named(name: str, header: str) -> bool:
    role = COLUMNS[name]
    return bool(role.score(header)) or header_key(header) in map(header_key, (name, *role.names))


def _missing_options(table: Table, options: StopOptions) -> list[str]:
    whole = table.whole()
    times = [text for role in WINDOW_ROLES for text in whole.texts(role) if text]
    needs_speed = any(":" in text for text in times) or (bool(times) and "lat" in table)
    missing = []
    if "demand" in table and options.capacity is None:
        missing.append("a --capacity")
    if needs_speed and not options.has_travel_times:
        missing.append("a --speed, or a matrix of --durations")
    if options.depot is None and not depots.candidates(whole):
        missing.append(f"a depot: {depots.advice(table, options)}")
    return missing


def _listed(needs: list[str]) -> str:
    return "; and ".join(needs)
