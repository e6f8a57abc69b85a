"""The IMO classes of dangerous goods, as logs and layouts write them."""

import functools
import re

from stowline.core.errors import InputError

DIVISIONS = (
    *("1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "2.1", "2.2", "2.3", "3"),
    *("4.1", "4.2", "4.3", "5.1", "5.2", "6.1", "6.2", "7", "8", "9"),
)
UNSTATED = "unstated"  # The goods are dangerous, but the log does not give their class.

_NOT_DANGEROUS = re.compile(r"|0([.,]0*)?|n|no|false|non?[- ]?(dg|haz\w*)")
_DANGEROUS = ("y", "yes", "true", "dg", UNSTATED)
_PREFIX = re.compile(r"\b(imo|imdg|class|cl)")
# A comma is a decimal mark only where it makes a division: 5,1 is one class, and 3,8 are two.
_CLASS = re.compile(
    r"(?<![\d.])(?:(1[.,][1-6]|[24][.,][1-3]|[56][.,][12])(?![\d.])[a-s]?"
    r"|([1-9])(?:\.[0-3]|,0)?(?![\d.]))"
)


@functools.lru_cache(1024)
def imo_class(text: str) -> str:
    """Return a container's classes in one spelling, as in "3 6.1", or "" if it has none."""
    cleaned = _PREFIX.sub("", text.casefold()).strip()
    if _NOT_DANGEROUS.fullmatch(cleaned):
        return ""
    if cleaned in _DANGEROUS:
        return UNSTATED
    classes = {division.replace(",", ".") or whole for division, whole in _CLASS.findall(cleaned)}
    if not classes or _CLASS.sub("", cleaned).strip(" ,;/+&|()[]"):
        raise InputError(f"{text!r} is not an IMO class such as 3 or 5.1")
    return " ".join(sorted(classes))


@functools.lru_cache(1024)
def divisions(classes: str, cargo: str = "") -> frozenset[str]:
    """Return the divisions that these classes may stand for, so "5" gives 5.1 and 5.2.

    Dangerous cargo without a class may be of any, which keeps it away from all that a rule names.
    """
    names = imo_class(classes).split()
    if names == [UNSTATED] or (not names and cargo == "dangerous"):
        return frozenset(DIVISIONS)
    return frozenset(
        division for division in DIVISIONS if division in names or division[0] in names
    )
