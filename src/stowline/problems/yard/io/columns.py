"""The columns of a terminal's exports, with the other names that they go by."""

from dataclasses import replace

from stowline.io.roles import Role
from stowline.problems.yard.io import contents

_NUMBERED = ("id", "no", "nr", "nbr", "number")
_WHEN = ("time", "date", "datetime", "timestamp", "at", "on", "actual")
_OUTBOUND = ("outbound", "out", "ob", "o", "b", "departure", "onward")

COLUMNS = {
    "container": Role(
        names=(
            *("container id", "container number", "container no", "container nbr"),
            *("unit", "unit nbr", "unit id", "id"),
        ),
        words=[
            f"{noun} {number}"
            for noun in ("container", "cntr", "ctr", "unit", "equipment", "box")
            for number in _NUMBERED
        ],
    ),
    "arrival": Role(("arrival time", "time in", "arrived"), ("arrival", "arrived"), fillers=_WHEN),
    "departure": Role(
        ("departure time", "time out", "departed"), ("departure", "departed"), fillers=_WHEN
    ),
    "length_ft": Role(
        names=("length", "size", "container size", "container length", "size ft"),
        words=("length", "len", "size", "feet"),
        fits=contents.lengths,
        fillers=("unit", "equipment", "box", "nominal"),
    ),
    "iso": Role(
        names=("iso code", "iso type", "type iso", "size type", "iso size type"),
        words=("iso", "size type"),
        fits=contents.size_types,
        fillers=("code", "type", "6346", "unit", "equipment"),
    ),
    "cargo": Role(("cargo type",), ("cargo kind", "cargo type", "cargo category"), contents.cargo),
    "freight": Role(("freight kind", "frght kind", "full empty"), fits=contents.freight),
    "reefer": Role((), ("reefer",), contents.reefer_flags, ("is", "flag", "y", "n")),
    "imo_class": Role(
        names=("imo", "imdg", "imdg class", "hazard class", "dg class"),
        words=("imo", "imdg", "hazard", "hazardous", "hazmat", "dg", "dangerous"),
        fits=contents.imo_classes,
        fillers=("class", "classes", "goods", "is", "flag"),
    ),
    "line": Role(("line op", "shipping line")),
    "weight_kg": Role(
        names=("weight", "gross weight", "gross weight kg", "weight lb", "weight lbs"),
        words=("weight", "wt", "wgt", "mass", "vgm", "gross kg"),
        fits=contents.weights,
        fillers=("gross", "verified"),
    ),
    "weight_t": Role(("weight tonnes",)),
    "outbound_mode": Role(
        ("mode",), ("mode", "modality"), contents.modes, (*_OUTBOUND, "transport")
    ),
    "outbound_visit": Role(
        names=("call", "vessel visit", "voyage", "o/b intended visit"),
        words=("voyage", "vessel visit", "vessel call", "outbound visit", "outbound call"),
        fits=contents.calls,
        fillers=(*_OUTBOUND, *_NUMBERED),
    ),
    "inbound_visit": Role(
        names=(
            *("inbound call", "inbound voyage", "inbound vessel", "inbound vessel visit"),
            *("i/b visit", "i/b actual visit", "arrival visit", "arrival voyage"),
        ),
        takes_first=True,
    ),
    "discharge_port": Role(
        ("pod", "port"), ("pod", "discharge port"), contents.ports, ("code", "locode")
    ),
    "planned_departure": Role(
        names=("etd",),
        words=(
            "etd",
            *(f"{word} departure" for word in ("planned", "expected", "estimated", "scheduled")),
        ),
        fits=contents.planned_departures,
        fillers=("time", "date", "datetime", "vessel"),
    ),
    "appointment": Role(("appointment time",)),
    "announced": Role(("appointment announced", "announced at")),
    "time": Role(("timestamp", "move time", "time completed", "known", "known at")),
    "kind": Role(("move", "move kind", "move type")),
    "position": Role(("to position", "yard position", "slot", "to slot")),
    "block": Role(("to block",), ("block",), fillers=("yard", *_NUMBERED)),
    "bay": Role(("to bay",), ("bay",), fillers=("yard", *_NUMBERED)),
    "row": Role(("to row",), ("yard row",), fillers=_NUMBERED),
    "tier": Role(("to tier",), ("tier",), fillers=("yard", *_NUMBERED)),
}
# Only in a schedule can a column called "visit" mean nothing but the vessel's call.
_VISIT = COLUMNS["outbound_visit"]
SCHEDULE_COLUMNS = COLUMNS | {"outbound_visit": replace(_VISIT, names=(*_VISIT.names, "visit"))}

ATTRIBUTES = (
    *("container", "length_ft", "iso", "cargo", "freight", "reefer", "imo_class", "line"),
    *("weight_kg", "weight_t", "outbound_mode", "outbound_visit", "discharge_port"),
    *("planned_departure", "inbound_visit"),
)
SLOT = ("block", "bay", "row", "tier")
BOOKING = ("appointment", "announced")
TIMES = ("time", "arrival", "departure", "planned_departure", *BOOKING)

# Each kind of table must have one of its sets of columns.
VISIT_LOG = ("container", "arrival", "departure")
MOVE_LOG = ("container", "time", "kind")
INVENTORY = (("container", *SLOT), ("container", "position"))
SCHEDULE = ("outbound_visit", "planned_departure")
REVISIONS = (("time", "planned_departure"), ("time", "appointment"))

# Any other column of such a table is reported as ignored.
READ_IN_VISIT_LOG = (*VISIT_LOG, *ATTRIBUTES, *BOOKING)
READ_IN_MOVE_LOG = (*MOVE_LOG, *ATTRIBUTES, *BOOKING, *SLOT, "position")
READ_IN_INVENTORY = (*VISIT_LOG, *ATTRIBUTES, *SLOT, "position")
READ_IN_REVISIONS = ("time", "container", "outbound_visit", "planned_departure", "appointment")
