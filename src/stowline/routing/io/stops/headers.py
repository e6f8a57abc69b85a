"""Headers that a fixed list of roles cannot cover: numbered ones, and kinds of load."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from stowline.io.cells import header_key
from stowline.io.options import TableOptions, told_columns
from stowline.io.roles import Role, header_words, is_qualified, role_by_words

WEIGHT = "weight"
VOLUME = "volume"
_UNITS_OF_KINDS = {
    WEIGHT: "kg kgs kilo kilos kilogram kilograms g grams t ton tons tonne tonnes lb lbs pounds",
    VOLUME: "m3 cbm l ltr litre litres liter liters ft3 cuft cft cu cubic metres meters feet ft",
}
_NAMES_OF_KINDS = {
    WEIGHT: "weight wt wgt mass payload gewicht poids peso",
    VOLUME: "volume vol cube volumen",
    "pallet": "pallet pallets plt plts paletten",
    **{name: f"{name} {name}s" for name in "crate cage carton case parcel package tote".split()},
    "box": "box boxes",
    "ldm": "ldm",
    "seat": "seat seats passenger passengers",
}
_KIND_OF_UNIT = {word: kind for kind, words in _UNITS_OF_KINDS.items() for word in words.split()}
_KIND_OF_NAME = {word: kind for kind, words in _NAMES_OF_KINDS.items() for word in words.split()}
_SIDES = {
    "pickup": "pickup pickups collect collection collections return returns backhaul",
    "capacity": "capacity capacities cap kapazität capaciteit",
    "max": "max maximum limit",
    "demand": "demand demands delivery deliveries deliver drop dropoff linehaul",
}
_AMOUNT_WORDS = frozenset("quantity qty load amount units".split())
_NEUTRAL = frozenset(
    "of in to the no nr num number count total gross order ordered shipment vehicle truck spaces "
    "places".split()
)
_ORDINALS = {"first": "1", "1st": "1", "second": "2", "2nd": "2", "third": "3", "3rd": "3"}
_NUMBER = re.compile(r"\b(?:first|1st|second|2nd|third|3rd)(?=[\W_])|(?<!\d)\d(?!\d)", re.I)


class LoadHeader(NamedTuple):
    """What a header would mean if its column held loads."""

    side: str  # It is a key of `_SIDES`, or is empty if no word says which.
    kind: str  # It is empty for a header such as `quantity`.

    @property
    def is_usual(self) -> bool:
        """Whether the kind is one that is a load wherever it appears, such as weight."""
        return self.kind in _NAMES_OF_KINDS


def load_header(header: str) -> LoadHeader | None:
    """Return the side and the kind of load that a header's words name, if it has any to tell by."""
    text = " ".join(header_words(header.replace("³", "3")))
    text = re.sub(r"\b(pick|drop) (up|off)", r"\1\2", text)
    words = re.sub(r"(demand|delivery|pickup|capacity)(?=\d)", r"\1 ", text).split()
    sides = [side for side, own in _SIDES.items() if set(own.split()) & set(words)]
    plain = _NEUTRAL | _AMOUNT_WORDS | set(" ".join(_SIDES.values()).split())
    rest = [word for word in words if word not in plain]
    named = [_KIND_OF_NAME.get(word, word) for word in rest if word not in _KIND_OF_UNIT]
    of_units = [_KIND_OF_UNIT[word] for word in rest if word in _KIND_OF_UNIT]
    kind = "_".join(sorted(set(named or of_units[:1])))
    if not (kind or sides or _AMOUNT_WORDS.intersection(words)):
        return None
    return LoadHeader(sides[0] if sides else "", kind)


def load_role(side: str, kind: str) -> str:
    """Return our name for a column of loads, such as `pickup_volume`."""
    return f"{side}_{kind}" if kind else side


def kinds_in(roles: Mapping[str, int], side: str) -> dict[str, str]:
    """Return the roles of one side, such as `demand`, by their kind of load."""
    parts = {role: role.partition("_") for role in roles}
    return {
        _KIND_OF_NAME.get(kind, kind): role for role, (own, _, kind) in parts.items() if own == side
    }


def without_number(header: str) -> tuple[str, str]:
    """Split a header such as `Window 2 start` into the rest and its number, which may be empty."""
    match = _NUMBER.search(header)
    if match is None:
        return header, ""
    rest = f"{header[: match.start()]} {header[match.end() :]}"
    return rest, _ORDINALS.get(match[0].casefold(), match[0])


def numbers_in(roles: Mapping[str, int], *stems: str) -> list[str]:
    """Return the numbers after these stems in the roles. That of a bare stem is empty."""
    matches = (re.fullmatch(rf"(?:{'|'.join(stems)})(\d?)", role) for role in roles)
    return sorted({match[1] for match in matches if match})


def best_role(header: str, roles: Mapping[str, Role]) -> str | None:
    """Return the role that has a header's name, or else the one that its words point to most."""
    key = "" if is_qualified(header) else header_key(header)
    named = (name for name, role in roles.items() if key in map(header_key, (name, *role.names)))
    name = next(named, None)
    # A name leaves out what is in brackets, which may settle the role, as in `Time (start)`.
    if name and not re.search(r"[(\[]", header):
        return name
    return role_by_words(header, roles) or name


def named_roles(options: TableOptions) -> list[str]:
    """Return the roles that `--columns` or a loaded mapping gives a header."""
    return [*told_columns(options), *(options.mapping.columns if options.mapping else ())]
