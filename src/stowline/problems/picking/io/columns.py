"""The columns of a table of order lines, and the question about those that are not read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from stowline.io import fits
from stowline.io.headers import column_labels
from stowline.io.questions import about_unread
from stowline.io.roles import header_words
from stowline.io.spellings import readings, spelling
from stowline.io.tables import Role, Table, header_key, is_blank
from stowline.io.units import weight_unit
from stowline.problems.picking.io.options import PickingOptions

MAX_LISTED_UNITS = 4
WEIGHTS = ("weight", "unit_weight", "order_weight")
_ID_WORDS = ("id", "no", "nr", "nbr", "num", "number", "code", "ref", "name")
_WEIGHT_WORDS = ("weight", "wt", "wgt", "mass", "gewicht", "poids", "peso")
_PER_ITEM = ("unit", "item", "piece", "each", "sku", "product", "article")
# Order lines often have numbers under these words, and none of them is a load.
_describes_line = fits.header_has(
    *"level shelf rack bay bin slot side zone area block section location warehouse site x y z "
    "line priority prio status type class picker user operator store customer route dock wave "
    "batch lot date day week due deadline length width height depth cost value stock".split()
)
_says_amount = fits.header_has("quantity", "qty", "count", "pcs", "pieces", "units", "amount")
_says_weight = fits.header_has(*_WEIGHT_WORDS)
_says_shelf_life = fits.header_has("expiry", "expiration", "expires", "exp", "bbd", "best")

_UNIT_HEADERS = ("uom", "uofm", "unitofmeasure", "unitofmeasurement", "mengeneinheit")
_PIECE_UNITS = frozenset("e ea each eaches pc pce pcs piece pieces st stk un unit units".split())
_PACK_UNITS = frozenset(
    "box boxes bx ca carton cartons case cases cs ct ctn dozen dz inner kar pack packs pak pal "
    "pallet pallets pk pkg pl plt".split()
)


def _fits_quantity(header: str, texts: Sequence[str]) -> bool:
    if _says_weight(header, texts) or weight_unit(header):
        return False
    is_plausible = _says_amount(header, texts) or not _describes_line(header, texts)
    return is_plausible and fits.amounts(header, texts)


def _fits_weight(header: str, texts: Sequence[str]) -> bool:
    is_named = _says_weight(header, texts) or weight_unit(header) is not None
    return (is_named or not _describes_line(header, texts)) and fits.amounts(header, texts)


def _names_waves(header: str, texts: Sequence[str]) -> bool:
    return "wave" in header_words(header) and len(set(texts)) > 1


_fits_due = fits.any_of(
    fits.times,
    fits.all_of(
        fits.header_has("due", "deadline", "latest", "by", "time", "min", "minutes"), fits.numbers
    ),
)
ROLES = {
    "order": Role(
        ("order id", "order number", "order no", "order nr"),
        ("order",),
        fillers=("sales", *_ID_WORDS),
    ),
    "aisle": Role(("alley", "aisle number", "alley number"), ("aisle", "alley"), fillers=_ID_WORDS),
    "position": Role(("pos", "y", "coord", "coordinates"), ("position",)),
    "location": Role(("bin", "slot", "location id")),
    "quantity": Role(
        ("qty", "pcs", "pieces", "units", "items"),
        ("quantity", "qty", "pcs", "pieces", "units", "menge", "anzahl", "aantal", "cantidad"),
        _fits_quantity,
        ("line", "item", "no", "num", "number"),
    ),
    "weight": Role(("line weight", "weight kg"), _WEIGHT_WORDS, _fits_weight, ("line", "gross")),
    "unit_weight": Role(
        words=[f"{item} {weight}" for item in _PER_ITEM for weight in _WEIGHT_WORDS],
        fits=_fits_weight,
        fillers=("per", "gross"),
    ),
    "order_weight": Role(words=[f"order {weight}" for weight in _WEIGHT_WORDS], fillers=("gross",)),
    "sku": Role(("article", "item", "product")),
    "batch": Role(("cart", "pick list", "batch id", "cart id", "trip")),
    "due": Role(
        ("due time", "due date", "deadline", "cut off"),
        ("due", "deadline", "cutoff", "cut off", "ship by"),
        _fits_due,
        ("time", "date", "datetime", "at", "by", "ship", "shipping"),
    ),
    "wave": Role(("wave id", "wave number"), ("wave",), _names_waves, _ID_WORDS),
}


def roles_for(options: PickingOptions) -> dict[str, Role]:
    """Return the roles. Those that the options leave unused go by name, and cause no question."""
    unused: list[str] = []
    if options.capacity is None or options.capacity_in == "orders":
        unused.append("quantity")
    if not options.is_by_weight:
        unused += WEIGHTS
    if options.start is None and not options.lateness:
        unused.append("due")
    if options.is_pooled:
        unused.append("wave")
    return ROLES | {name: replace(ROLES[name], words=(), fits=None) for name in unused}


def ask_about_unread(table: Table, waves: Sequence[str], options: PickingOptions) -> None:
    """Stop once if unread columns could change the answer, or else list them."""
    used = [*table.places, "due", "wave"]
    if not any(role in table for role in WEIGHTS):
        used += WEIGHTS
    if not (options.is_by_weight and ("weight" in table or "order_weight" in table)):
        used.append("quantity")
    questions: list[str] = []
    if options.wave is None and options.window is None and table.mapping is None:
        questions += _date_questions(table, waves)
    mixed_units = _mixed_units(table, options)
    fitting: dict[str, list[str]] = {header: [] for header in mixed_units}
    fitting |= table.fitting_unread(*used)
    if fitting:
        questions.append(about_unread(fitting, options))
    questions += [
        f"the column {header} mixes {' and '.join(units)}, and --capacity counts items. Give all "
        "quantities in one unit and leave the column out, or choose another --capacity-in"
        for header, units in mixed_units.items()
    ]
    if questions:
        raise table.error("\nAlso, ".join(questions))
    table.report_ignored(*used)


def _mixed_units(table: Table, options: PickingOptions) -> dict[str, list[str]]:
    """Return the unread columns of units, such as cases and pieces, that cannot be added up."""
    if options.capacity is None or options.capacity_in != "items" or table.mapping is not None:
        return {}
    labels = column_labels(table.header.cells)
    mixed = {}
    for column, header in table.unread(*table.places).items():
        texts = sorted(text for text in set(table.column(column)) if not is_blank(text))
        units = {text.casefold().strip(". ") for text in texts}
        has_pieces = not units.isdisjoint(_PIECE_UNITS)
        other_units = units - _PIECE_UNITS
        if any(name in header_key(header) for name in _UNIT_HEADERS):
            is_mixed = len(other_units) > (0 if has_pieces else 1)
        else:
            # Under any other header, only the cells can show that these are units.
            is_mixed = has_pieces and bool(other_units) and other_units <= _PACK_UNITS
        if is_mixed:
            mixed[labels[column]] = texts[:MAX_LISTED_UNITS]
    return mixed


def _date_questions(table: Table, waves: Sequence[str]) -> Iterator[str]:
    """Ask whether days may share a cart, for each unread column with several in one wave."""
    for column, header in table.unread(*table.places).items():
        cells = set(zip(waves, table.column(column), strict=True))
        texts = sorted({text for _, text in cells if not is_blank(text)})
        if not _holds_days(header, texts):
            continue
        day_of = {text: day for text in texts if (day := _day(text))}
        day_of = day_of or {text: text for text in texts}
        days = {(wave, day_of[text]) for wave, text in cells if text in day_of}
        if len(days) > len({wave for wave, _ in days}):
            count = len(set(day_of.values()))
            by_day = " --window day" if len(day_of) > count else ""
            yield (
                f"the column {header} has {count} dates. May orders of different days share a "
                f'cart? If not, add --wave "{header}"{by_day}; if so, add --wave none'
            )


def _holds_days(header: str, texts: Sequence[str]) -> bool:
    if _says_shelf_life(header, texts):
        return False
    if header_key(header).endswith(("date", "day")):
        return True
    return fits.share(lambda text: math.isnan(fits.number_in(text)) and _day(text), texts) > 0.5


def _day(text: str) -> str | None:
    """Return the part of a cell that names its day, if it is a date."""
    written = spelling(text)
    if isinstance(written, datetime):
        return written.date().isoformat()
    return written.date if written and readings(written.date) else None
