"""The columns of a table of stops that go beyond one depot and one kind of delivery.

They are looked for among the columns that `columns` leaves unread, and count only if they say
something. So a plain table is read in the same way whether or not they are known.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from stowline.io import fits
from stowline.io.headers import column_labels
from stowline.io.roles import Role
from stowline.io.tables import Table
from stowline.routing.io.stops import depots, headers, words
from stowline.routing.io.stops.columns import COLUMNS
from stowline.routing.io.stops.options import StopOptions

_OF_A_JOB = ("job", "task", "visit")
JOB_COLUMNS = {
    "pickup": Role(),
    "shipment": Role(),
    "location": Role(),
    "release": Role(
        names=("available from", "available at", "goods ready", "ready at depot"),
        words=("release", "released"),
        fillers=("time", "date", "at", *_OF_A_JOB),
    ),
    "skills": Role(
        names=("requires", "needs", "equipment", "required equipment", "vehicle requirements"),
        words=("skill", "skills", "capabilities", "qualifications"),
        fillers=("needed", "driver", "vehicle", *_OF_A_JOB),
    ),
    "prize": Role(
        names=("outsourcing cost", "cost if skipped", "skip cost"),
        words=("prize", "penalty", "reward"),
        fillers=("drop", "skip", "unassigned", "cost", "eur", "usd", "gbp", *_OF_A_JOB),
    ),
    "optional": Role(("is optional", "can skip", "skippable")),
    "required": Role(("is required", "mandatory", "must serve", "must visit")),
    "priority": Role(words=("priority", "prio", "urgency"), fillers=("level", *_OF_A_JOB)),
    "setup": Role(words=("setup", "set up", "parking time"), fillers=("time", "duration")),
    "loading": Role(("load time",), ("loading time", "loading duration"), fillers=("depot",)),
    "vehicle": Role(
        words=("vehicle", "truck"),
        fillers=("id", "name", "no", "assigned", "locked", "to"),
    ),
    "status": Role(("progress",), ("status",), fillers=_OF_A_JOB),
    "sequence": Role(
        names=("stop order", "visit order", "position"),
        words=("sequence", "seq"),
        fillers=("no", "nr", "number", "done", "route"),
    ),
}
WINDOW_ROLES = ("opens", "closes", "window")
# These say nothing by themselves, so a table that has only them is a plain one.
_SECONDARY = ("status", "sequence")
_NUMBERED = {
    "opens": replace(COLUMNS["opens"], names=(*COLUMNS["opens"].names, "from", "start")),
    "closes": replace(COLUMNS["closes"], names=(*COLUMNS["closes"].names, "to", "end")),
    "window": replace(COLUMNS["window"], names=(*COLUMNS["window"].names, "slot")),
}
_FAMILIES = re.compile(r"(opens|closes|window)\d|(demand|pickup)_\w+")
_RESTRICTION = re.compile(r"depot|need|requir|allow|only|locked|forbid|exclu", re.IGNORECASE)
_HINTS = {
    "pickup": r"pick.?up|backhaul",
    "skills": r"skill|compatib",
    "priority": r"priorit",
    "prize": r"prize|penalt",
    "release": r"release",
    "setup": r"set.?up",
    "optional": r"optional",
    "vehicle": r"^\W*(assigned)?\W*(vehicle|truck|driver)\W*(id|no)?\W*$",
}


def is_role(name: str) -> bool:
    """Return whether a name is ours for one of these columns."""
    return name in JOB_COLUMNS or _FAMILIES.fullmatch(name) is not None


def with_job_columns(table: Table, options: StopOptions) -> Table:
    """Return the table with roles for those of its unread columns that clearly have one."""
    found = defaultdict(list)
    for column, header in table.unread(*table.places).items():
        role = _role_of(header, table)
        texts = table.filled_cells(column)
        if role is None and words.are_job_types(texts):
            role = "type"
        if role and role not in table and _says_something(role, column, table, options):
            found[role].append(column)
    places = table.places | {role: own[0] for role, own in found.items() if len(own) == 1}
    # Without a status, a column of vehicles may as well be yesterday's plan as a promise.
    if "status" not in places and "vehicle" not in table:
        places.pop("vehicle", None)
    if "vehicle" not in places:
        unused = _SECONDARY if options.now is None else ("sequence",)
        places = {role: column for role, column in places.items() if role not in unused}
    return replace(table, places=places)


def possible_roles(table: Table, skills: Collection[str]) -> dict[str, list[str]]:
    """Return the unread columns that could have one of these roles, by their labels.

    `skills` are the keys of the fleet's skills.
    """
    labels = column_labels(table.header.cells)
    found = {}
    for column, header in table.unread(*table.places).items():
        texts = table.filled_cells(column)
        if fits.are_zeros(texts):
            continue
        roles = [role for role, hint in _HINTS.items() if re.search(hint, header, re.IGNORECASE)]
        if not fits.numbers(header, texts):
            roles = [role for role in roles if role not in ("pickup", "prize", "setup")]
        keys = {words.key(item) for text in set(texts) for item in words.items(text)}
        if any(key in skills and not key.isdecimal() for key in keys):
            roles.append("skills")
        if words.are_job_types(texts):
            roles.append("type")
        if roles and not re.search("name|note|comment", header, re.IGNORECASE):
            found[labels[column]] = list(dict.fromkeys(roles))
    return found


def restrictions(table: Table, skills: Collection[str]) -> dict[str, list[str]]:
    """Return the unread columns that seem to tie a job to some vehicles or depots, with no role."""
    labels = column_labels(table.header.cells)
    found: dict[str, list[str]] = {}
    for column, header in table.unread(*table.places).items():
        if headers.best_role(header, JOB_COLUMNS) in ("required", "optional", "loading"):
            continue
        texts = [text for text in table.filled_cells(column) if text.casefold() not in words.NO]
        names_skill = any(len(key) > 2 and key in words.key(header) for key in skills)
        if texts and (names_skill or _RESTRICTION.search(header)):
            found[labels[column]] = []
    return found


def _role_of(header: str, table: Table) -> str | None:
    rest, number = headers.without_number(header)
    if number and (side := headers.best_role(rest, _NUMBERED)):
        return side if number == "1" and side not in table else side + number
    load = headers.load_header(header)
    if load and load.side == "pickup" and _is_kind_of_demand(load.kind, table):
        return "pickup"
    role = headers.best_role(header, JOB_COLUMNS)
    # These two are told by their contents, in `shipments` and `locations`.
    return None if role in ("shipment", "location") else role


def _is_kind_of_demand(kind: str, table: Table) -> bool:
    demand = headers.load_header(table.heading("demand"))
    if demand and demand.kind:
        return kind in ("", demand.kind)
    return not kind or (headers.LoadHeader("", kind).is_usual and "demand" not in table)


def _says_something(role: str, column: int, table: Table, options: StopOptions) -> bool:
    texts = table.filled_cells(column)
    if role in ("optional", "required"):
        is_flag = fits.share(words.is_yes_or_no, texts) >= fits.MOST
        default = words.NO if role == "optional" else words.YES
        return is_flag and any(text.casefold() not in default for text in texts)
    if role == "skills":
        return options.fleet is not None and bool(texts)
    if role == "loading":
        cells = table.whole().column(column)
        rows = {row for row, text in enumerate(cells) if text in texts[:100] and text != "0"}
        return bool(rows) and rows <= set(depots.candidates(table.whole()))
    if role in ("vehicle", "sequence"):
        return bool(texts)
    return not fits.are_zeros(texts)
