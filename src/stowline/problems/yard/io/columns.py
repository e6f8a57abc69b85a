"""The columns of a terminal's exports, with the other names that they go by."""

COLUMNS = {
    "container": (
        *("container id", "container number", "container no", "container nbr"),
        *("unit", "unit nbr", "unit id", "id"),
    ),
    "arrival": ("arrival time", "time in", "arrived"),
    "departure": ("departure time", "time out", "departed"),
    "length_ft": ("length", "size", "container size", "container length", "size ft"),
    "iso": ("iso code", "iso type", "type iso", "size type", "iso size type"),
    "cargo": ("cargo type",),
    "freight": ("freight kind", "frght kind", "full empty"),
    "imo_class": ("imo", "imdg", "imdg class", "hazard class", "dg class"),
    "line": ("line op", "shipping line"),
    "weight_kg": ("weight", "gross weight", "gross weight kg", "weight lb", "weight lbs"),
    "weight_t": ("weight tonnes",),
    "outbound_mode": ("mode",),
    "outbound_visit": ("call", "vessel visit", "voyage", "o/b intended visit"),
    "discharge_port": ("pod", "port"),
    "planned_departure": ("etd",),
    "appointment": ("appointment time",),
    "announced": ("appointment announced", "announced at"),
    "time": ("timestamp", "move time", "time completed", "known", "known at"),
    "kind": ("move", "move kind", "move type"),
    "position": ("to position", "yard position", "slot", "to slot"),
    "block": ("to block",),
    "bay": ("to bay",),
    "row": ("to row",),
    "tier": ("to tier",),
}
# Only in a schedule can a column called "visit" mean nothing but the vessel's call.
SCHEDULE_COLUMNS = COLUMNS | {"outbound_visit": (*COLUMNS["outbound_visit"], "visit")}

ATTRIBUTES = (
    *("container", "length_ft", "iso", "cargo", "freight", "imo_class", "line"),
    *("weight_kg", "weight_t", "outbound_mode", "outbound_visit", "discharge_port"),
    "planned_departure",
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
