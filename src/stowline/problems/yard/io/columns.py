"""The columns of a terminal's exports, and what their cells mean."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Table, is_blank
from stowline.problems.yard.instance import TRAIN, TRUCK, UNKNOWN, VESSEL, Visits
from stowline.problems.yard.layout import Slot, cargo_name

T = TypeVar("T")

MAX_TEXT = 64
COLUMNS = {
    "container": ("container id", "container number", "container no", "unit", "unit nbr", "id"),
    "arrival": ("arrival time", "time in", "arrived"),
    "departure": ("departure time", "time out", "departed"),
    "length_ft": ("length", "size"),
    "iso": ("iso code", "iso type", "type iso", "size type"),
    "cargo": ("cargo type",),
    "weight_kg": ("weight", "gross weight", "weight lb", "weight lbs"),
    "weight_t": ("weight tonnes",),
    "outbound_mode": ("mode",),
    "outbound_visit": ("call", "vessel visit", "voyage"),
    "discharge_port": ("pod", "port"),
    "planned_departure": ("etd",),
    "appointment": ("appointment time",),
    "announced": ("appointment announced", "announced at"),
    "time": ("timestamp", "move time", "known", "known at"),
    "kind": ("move", "move kind", "move type"),
    "block": ("to block",),
    "bay": ("to bay",),
    "row": ("to row",),
    "tier": ("to tier",),
}
ATTRIBUTES = (
    "container", "length_ft", "iso", "cargo", "weight_kg", "weight_t",
    "outbound_mode", "outbound_visit", "discharge_port", "planned_departure",
)  # fmt: skip
SLOT = ("block", "bay", "row", "tier")

_MODES = {
    **dict.fromkeys(("vessel", "ship", "sea", "deep sea vessel", "feeder", "barge"), VESSEL),
    **dict.fromkeys(("train", "rail"), TRAIN),
    **dict.fromkeys(("truck", "road", "gate"), TRUCK),
    **dict.fromkeys(("", "unknown", "other"), UNKNOWN),
}
# The first character of an ISO 6346 size-type code. So 45G1 is a 40 ft high cube.
_ISO_LENGTHS = {"1": 10, "2": 20, "3": 30, "4": 40, "L": 45, "9": 45, "M": 48, "P": 53}
_ISO = re.compile(rf"[{''.join(_ISO_LENGTHS)}][0-9A-Z][A-Z0-9][0-9A-Z]")
_FEET = re.compile(r"(10|[2-5][0-9])([.,]0*)?\s*(FT|FEET|FOOT|'|HC)?")
_WEIGHT = re.compile(r"^([1-9][0-9]?)[.,]([0-9]{3})(?: ?kg)?$|\s*(?:kg|t)$")
USUAL_LENGTH_FT = 40
POUND_KG = 0.45359237


def mode_number(text: str) -> int:
    name = text.strip().casefold().replace("_", " ")
    if name not in _MODES:
        raise InputError(
            f"the outbound mode {text!r} is not vessel, barge, train, truck or unknown"
        )
    return _MODES[name]


def size_type(text: str) -> tuple[int, bool]:
    """The length in feet, and whether it is a reefer, from a length or an ISO 6346 code."""
    text = text.strip().upper()
    if feet := _FEET.fullmatch(text):
        return int(feet[1]), False
    if _ISO.fullmatch(text):
        return _ISO_LENGTHS[text[0]], text[2] == "R"
    raise InputError(f"{text!r} is neither a length in feet nor an ISO 6346 size-type code")


def texts(table: Table, name: str) -> list[str]:
    """Empty where a cell is blank or the column is missing."""
    if name not in table:
        return [""] * len(table.rows)
    cells = table.cells(name)
    for line, _, text in cells:
        if len(text) > MAX_TEXT:
            raise InputError(
                f"{name} is longer than {MAX_TEXT} characters", table.sheet.source, line
            )
    return ["" if is_blank(text) else text for _, _, text in cells]


def meanings(table: Table, cells: list[str], meaning: Callable[[str], T]) -> list[T]:
    """Each distinct text is worked out once; an error names the first line that has it."""
    known: dict[str, T] = {}
    for text in dict.fromkeys(cells):
        try:
            known[text] = meaning(text)
        except InputError as error:
            raise error.within(table.sheet.source, table.rows[cells.index(text)].line) from None
    return [known[text] for text in cells]


def require(table: Table, name: str, missing: np.ndarray) -> None:
    for at in np.flatnonzero(missing)[:1].tolist():
        raise InputError(f"{name} is empty", table.sheet.source, table.rows[at].line)


def visits_of(
    table: Table, arrival: np.ndarray, departure: np.ndarray, planned: np.ndarray
) -> Visits:
    """A visit for each row. A length that is not given is 0."""
    containers = np.array(texts(table, "container"))
    require(table, "container", containers == "")
    lengths, codes = (
        np.array(
            meanings(
                table, texts(table, name), lambda text: size_type(text) if text else (0, False)
            )
        )
        for name in ("length_ft", "iso")
    )
    cargo = np.array(meanings(table, texts(table, "cargo"), cargo_name))
    is_reefer = (lengths[:, 1] | codes[:, 1]).astype(bool) & (cargo == "dry")
    none = np.full(len(containers), -1)
    return Visits(
        container=containers,
        arrival=arrival,
        departure=np.nan_to_num(departure, nan=np.inf, posinf=np.inf),
        length_ft=np.where(lengths[:, 0] > 0, lengths[:, 0], codes[:, 0]),
        cargo=np.where(is_reefer, "reefer", cargo),
        weight_kg=_weights(table),
        mode=np.array(meanings(table, texts(table, "outbound_mode"), mode_number)),
        call=np.array(texts(table, "outbound_visit")),
        port=np.array(texts(table, "discharge_port")),
        planned=planned,
        stack=none,
        tier=none.copy(),
        imo_class=np.full(len(containers), ""),
    )


def slots_of(table: Table) -> list[Slot | None]:
    """None where the row has no slot."""

    def whole(text: str) -> int:
        if text and not re.fullmatch(r"[0-9]{1,6}([.,]0*)?", text):
            raise InputError(f"{text!r} is not a bay, row or tier number")
        return int(re.split("[.,]", text)[0]) if text else -1

    numbers = [meanings(table, texts(table, name), whole) for name in SLOT[1:]]
    slots = map(Slot, texts(table, "block"), *numbers)
    return [slot if slot.block and min(slot.bay, slot.row) >= 0 else None for slot in slots]


def _weights(table: Table) -> np.ndarray:
    name = "weight_kg" if "weight_kg" in table else "weight_t"
    weights = np.full(len(table.rows), np.nan)
    if name in table:
        # 20,900 is the same weight as kilograms and as tonnes.
        cells = [it._replace(text=_WEIGHT.sub(r"\1\2", it.text)) for it in table.cells(name)]
        weights = table.sheet.optional_numbers(cells)
        if re.search(r"(\b|_)(lbs?|pounds)\b", table.heading(name).lower()):
            weights *= POUND_KG
    return np.array([kilograms(weight) for weight in weights.tolist()])


def kilograms(weight: float) -> float:
    """No container weighs under 100 kg or over 100 t, so the unit is never in doubt."""
    return math.nan if not weight > 0 else 1000 * weight if weight < 100 else weight
