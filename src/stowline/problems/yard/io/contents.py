"""Whether an unread column of a terminal's export could have one of the yard's roles."""

import re
from collections.abc import Callable, Sequence

from stowline.core.errors import InputError
from stowline.io import fits
from stowline.io.roles import header_words
from stowline.problems.yard import imo
from stowline.problems.yard.instance import UNKNOWN
from stowline.problems.yard.io import codes
from stowline.problems.yard.layout import cargo_name

_LENGTH = re.compile(r"(20|40|45)([.,]0)?\s*(ft|feet|')?", re.IGNORECASE)
_SIZE_TYPE = re.compile(
    r"[24LM][0-9CEF][A-Z][0-9A-Z]|(20|40|45)(FT|')?[ -]?[A-Z]{2,4}|[A-Z]{2}[ -]?(20|40|45)",
    re.IGNORECASE,
)
_DIVISION = re.compile(r"\b(1[.,][1-6]|[24][.,][1-3]|[56][.,][12])\b")
_SPECIAL_CARGO = ("reefer", "dangerous")
_WEIGHTS_KG = (1500, 45_000)  # from an empty 20 ft container to an overloaded one

_is_about_arrival = fits.header_has(
    *"in inbound ib i arrival arrived eta ata from origin pol discharged received".split()
)
_is_about_weight = fits.header_has(
    *"weight wt wgt mass vgm gross gewicht peso poids kg t tonnes tons".split()
)
_is_part_of_weight = fits.header_has(*"max maximum tare net payload limit".split())
_is_about_cooling = fits.header_has(
    *"reefer rf refrigerated power plug plugged kühlung kühl koel frigo refrigerado".split()
)
_is_about_hazard = fits.header_has(*"imo imdg dg haz hazard hazardous hazmat dangerous".split())


def is_in_teu(header: str) -> bool:
    """Return whether a header says that its lengths are in TEU."""
    return not {"teu", "teus"}.isdisjoint(header_words(header))


def lengths(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds lengths such as 20 and 40 ft, or 1 and 2 TEU."""
    if is_in_teu(header):
        texts = [codes.feet_of_teu(text) for text in texts]
    return fits.share(_LENGTH.fullmatch, texts) >= fits.MOST


def size_types(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds codes such as 22G1 or 40HC."""
    if lengths(header, texts) or not _mostly_read(codes.size_type, texts):
        return False
    return "iso" in header_words(header) or fits.share(_SIZE_TYPE.fullmatch, texts) >= fits.MOST


def cargo(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds kinds of cargo, among them reefers or dangerous goods."""
    return _mostly_cargo(texts) and any(cargo_name(text) in _SPECIAL_CARGO for text in set(texts))


def freight(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column tells empty containers from laden ones."""
    # An E on its own is as often an export as an empty container.
    if cargo(header, texts) or {text.casefold() for text in texts} == {"e"}:
        return False
    return _mostly_cargo(texts) and any(map(codes.is_empty, set(texts)))


def reefer_flags(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column says which containers need power."""
    return _is_about_cooling(header, texts) and _mostly_read(codes.is_flagged, texts)


def imo_classes(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds IMO classes."""
    if not _mostly_read(imo.imo_class, texts):
        return False
    if _is_about_hazard(header, texts):
        return True
    return not fits.is_label(header) and any(map(_DIVISION.search, set(texts)))


def weights(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could hold gross weights."""
    if _is_part_of_weight(header, texts):
        return False
    if _is_about_weight(header, texts):
        return fits.mostly(lambda text: fits.number_in(text) >= 0)(header, texts)
    lightest, heaviest = _WEIGHTS_KG
    is_plausible = fits.mostly(lambda text: lightest <= fits.number_in(text) <= heaviest)
    return is_plausible(header, texts) and fits.numbers(header, texts)


def modes(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could say how containers leave."""
    if _is_about_arrival(header, texts) or not _mostly_read(codes.mode_number, texts):
        return False
    return any(_is_read(codes.mode_number, text, unless=UNKNOWN) for text in set(texts))


def calls(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could name the vessel's call on which containers leave."""
    is_named = fits.header_has("vessel", "voyage", "voy", "visit")(header, texts)
    is_other = _is_about_arrival(header, texts) or fits.times(header, texts)
    return is_named and not is_other and not fits.is_label(header)


def ports(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could hold ports of discharge."""
    is_named = fits.header_has("pod", "destination", "dest", "discharge")(header, texts)
    return is_named and fits.share(re.compile("[A-Z]{5}").fullmatch, texts) >= fits.MOST


def planned_departures(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could hold the times at which containers are expected to leave."""
    is_past = fits.header_has("actual", "atd", "completed", "last")(header, texts)
    return not is_past and not _is_about_arrival(header, texts) and fits.dates(header, texts)


def _mostly_cargo(texts: Sequence[str]) -> bool:
    return fits.share(lambda text: codes.is_laden(text) or codes.is_empty(text), texts) >= fits.MOST


def _mostly_read(read: Callable[[str], object], texts: Sequence[str]) -> bool:
    return fits.share(lambda text: _is_read(read, text), texts) >= fits.MOST


def _is_read(read: Callable[[str], object], text: str, unless: object = None) -> bool:
    try:
        return read(text) != unless
    except InputError:
        return False
