"""What the codes in a terminal's exports mean: sizes, cargo, modes and kinds of move."""

import re
from collections.abc import Callable

from stowline.core.errors import InputError
from stowline.io.cells import number_of_letters
from stowline.problems.yard.instance import TRAIN, TRUCK, UNKNOWN, VESSEL
from stowline.problems.yard.layout import Layout, cargo_name

USUAL_LENGTH_FT = 40
KINDS = {
    "place": "in arrival arrive receive receival recv discharge dsch gatein "
    "railin raildischarge rdsc",
    "retrieve": "out departure depart deliver delivery dlvr load gateout railout railload rlod",
    "relocate": "relocation rehandle reshuffle restack shift shuffle yardshift shft",
    "housekeeping": "remarshal premarshal yard yardmove hk",
    "ignore": "shob shiftob shiftonboard",
}

_MODES = {
    **dict.fromkeys(("vessel", "ship", "sea", "deep sea vessel", "feeder", "barge"), VESSEL),
    **dict.fromkeys(("train", "rail"), TRAIN),
    **dict.fromkeys(("truck", "road", "gate"), TRUCK),
    **dict.fromkeys(("", "unknown", "other"), UNKNOWN),
}
_LADEN = ("f", "loaded", "ldn", "normal", "dc", "dv", "dry van", "general purpose")
_YES = ("y", "yes", "true", "1", "x", "r", "rf", "reefer", "j", "ja", "oui", "si", "sí")
_NO = ("", "n", "no", "false", "0", "nein", "nee", "non")
_FEET_OF_TEU = {"1": "20", "2": "40", "2.25": "45", "2,25": "45"}
_EMPTY = ("empty", "e", "empties", "empty container")

# The first character of an ISO 6346 code gives the length, so 45G1 is a 40 ft high cube.
_ISO_LENGTHS = {
    **{"1": 10, "2": 20, "3": 30, "4": 40, "5": 45, "9": 45},
    **{"A": 23, "B": 24, "C": 25, "D": 24, "E": 26, "F": 27},
    **{"G": 41, "H": 43, "K": 45, "L": 45, "M": 48, "N": 49, "P": 53},
}
# A code that begins with a letter is held to the standard's tables, lest a word pass for one.
_ISO = re.compile(r"[1-59LMP][0-9A-Z]{3}|[A-HKN][0-9C-FL-NP][ABGHKNPR-W][0-9A-Z]")
_FEET = re.compile(r"(?P<feet>10|[2-5][0-9])([.,]0*)?\s*(FT|FEET|FOOT|')?")
_TRADE_CODES = (
    re.compile(r"(?P<feet>10|20|30|40|53)(FT|')?[ -]?(?P<type>[A-Z]{2,4})"),
    # 45GP is the standard's name for a 40 ft high cube, but 45HC is 45 ft long.
    re.compile(r"(?P<feet>45|48)(?=[ '-]|FT|H[CQW]|PW)(FT|')?[ -]?(?P<type>[A-Z]{2,4})"),
    re.compile(r"(?P<type>[A-Z]{2})[ -]?(?P<feet>20|40|45)"),
)
# Types that begin with H are cooled or insulated, except for high cubes, hard tops and the like.
_REEFER_TYPE = re.compile(r"R.*|H(?![CDHQTW]).*|H[CQ]RF?|3[0-9]|4[0-2]")


def size_type(text: str) -> tuple[int, bool]:
    """Return the length in feet, and whether it is a reefer, from a length or a size-type code."""
    code = text.strip().upper()
    if match := _FEET.fullmatch(code):
        return int(match["feet"]), False
    for pattern in _TRADE_CODES:
        if match := pattern.fullmatch(code):
            return int(match["feet"]), bool(_REEFER_TYPE.fullmatch(match["type"]))
    if _ISO.fullmatch(code):
        return _ISO_LENGTHS[code[0]], bool(_REEFER_TYPE.fullmatch(code[2:]))
    raise InputError(f"{code!r} is neither a length in feet nor an ISO 6346 size-type code")


def feet_of_teu(text: str) -> str:
    """Return the length in feet for a number of TEU. Any other text stays as it is."""
    return _FEET_OF_TEU.get(re.sub(r"[.,]0+$", "", text), text)


def cargo_of(word: str, is_reefer: bool, imo_class: str, layout: Layout | None) -> str:
    """Return the kind of cargo. A plain or unknown word hides neither a reefer nor an IMO class."""
    cargo = cargo_name(word)
    if cargo in ("empty", "reefer", "dangerous"):
        return cargo
    blocks = layout.block if layout else ()
    named = {cargo_name(name) for block in blocks for name in block.cargo}
    is_own_word = cargo != "dry" and cargo in named
    if imo_class or is_reefer:
        special = "dangerous" if imo_class else "reefer"
        return cargo if is_own_word and special not in named else special
    return "dry" if cargo in _LADEN and not is_own_word else cargo


def is_empty(freight: str) -> bool:
    """Return whether a freight kind says that the container is empty."""
    return cargo_name(freight) in _EMPTY


def is_laden(freight: str) -> bool:
    """Return whether a freight kind says that the container holds cargo."""
    return cargo_name(freight) in (*_LADEN, "dry", "reefer", "dangerous", "l", "bbk", "break bulk")


def is_flagged(text: str) -> bool:
    """Return whether a cell in a column of reefer flags says yes."""
    word = text.casefold()
    if word not in (*_YES, *_NO):
        raise InputError(f"the reefer flag {text!r} is neither yes nor no; see --ignore")
    return word in _YES


def mode_number(text: str) -> int:
    """Return the index in `MODES` of an outbound mode."""
    name = text.strip().casefold().replace("_", " ")
    if name not in _MODES:
        raise InputError(
            f"the outbound mode {text!r} is not vessel, barge, train, truck or unknown; "
            "translate it under [values] in a --mapping file"
        )
    return _MODES[name]


def slot_number(text: str) -> int:
    """Return the number of a bay, a row or a tier. Letters count from A = 1."""
    text = text.strip()
    if match := re.fullmatch(r"([0-9]{1,6})([.,]0*)?", text):
        return int(match[1])
    if not re.fullmatch("[A-Za-z]{1,2}", text):
        raise InputError(f"{text!r} is not a bay, row or tier number")
    return number_of_letters(text)


def kind_reader(kinds: str | None) -> Callable[[str], str]:
    """Return a function from a log's word for a move to one of `KINDS`, given `--kinds`."""
    known = {_key(word): kind for kind, words in KINDS.items() for word in (kind, *words.split())}
    for pair in filter(None, (kinds or "").split(",")):
        kind, _, word = pair.partition("=")
        if kind.strip() not in KINDS or not word:
            raise InputError(
                f"--kinds takes OURS=YOURS pairs, where OURS is one of {', '.join(KINDS)}"
            )
        known[_key(word)] = kind.strip()

    def kind_of(text: str) -> str:
        if not text:
            raise InputError("kind is empty")
        if _key(text) not in known:
            raise InputError(
                f"the kind of move {text!r} is unknown; name it, as in --kinds relocate={text}, "
                f"or as one of {', '.join(kind for kind in KINDS if kind != 'relocate')}"
            )
        return known[_key(text)]

    return kind_of


def _key(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))
