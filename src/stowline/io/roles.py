"""Roles, which are our names for columns, and how a header's words point to one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Fits = Callable[[str, Sequence[str]], bool]

AMOUNT_UNITS = frozenset(
    "kg kgs kilo kilos kilogram kilograms g grams t ton tons tonne tonnes lb lbs pounds "
    "l litre litres liter liters m3 cbm pcs pieces units items pallets cartons cases boxes "
    "parcels packages".split()
)
TIME_UNITS = frozenset(
    "s sec secs second seconds min mins minute minutes h hr hrs hour hours hh mm ss hhmm".split()
)
UNITS = (
    AMOUNT_UNITS
    | TIME_UNITS
    | frozenset(
        "m km cm mi metre metres meter meters kilometres kilometers mile miles ft feet "
        "deg degree degrees wgs84 utc local".split()
    )
)
AMOUNT_WORDS = frozenset("demand quantity qty load weight wt wgt mass volume vol count".split())
_FILLERS = frozenset(
    "the of total order ordered customer cust client stop delivery deliver container cntr ctr "
    "pick required requested".split()
)
_QUALIFIERS = frozenset("max maximum minimum pickup return returns returned tare".split())
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# These little words are neutral only here: `Time in` and `Time to` are not `Time`.
_LINK = re.compile(rf"\bto (?=pick\b|deliver\b)|\bin (?=(?:{'|'.join(sorted(UNITS))})\b)")


@dataclass(frozen=True)
class Role:
    """How to recognise one of a problem's columns.

    A header has the role if it is one of the `names`, apart from case, spacing and a unit in
    brackets. Failing that, it needs one of the `words`, each of which may be a phrase. Its other
    words must be units, words that are neutral everywhere, or this role's own `fillers`.

    Only a role that affects the answer has `fits`. Given the header and the filled cells of an
    unread column, it says whether that could be the role's column. See `stowline.io.fits`.

    Several columns for one role cause a question, unless the role `takes_first` of them.
    """

    names: Sequence[str] = ()
    words: Sequence[str] = ()
    fits: Fits | None = None
    fillers: Sequence[str] = ()
    takes_first: bool = False

    def score(self, header: str) -> int:
        """Return how many words of a header are this role's, or 0 if it means something else."""
        words = _LINK.sub("", " ".join(header_words(header))).split()
        phrases = (set(phrase.split()) for phrase in self.words)
        own = {word for phrase in phrases if phrase.issubset(words) for word in phrase}
        others = set(words) - own - _FILLERS - set(self.fillers)
        if not own or not others <= UNITS:
            return 0
        is_minimum = "min" in others and (words[0] == "min" or not own.isdisjoint(AMOUNT_WORDS))
        return 0 if is_minimum else len(own)


# A plain sequence stands for a role that has only names.
Roles = Mapping[str, Role | Sequence[str]]


def as_roles(roles: Roles) -> dict[str, Role]:
    """Return the roles with each plain sequence of names made a `Role`."""
    return {name: role if isinstance(role, Role) else Role(role) for name, role in roles.items()}


def role_by_words(header: str, roles: Mapping[str, Role]) -> str | None:
    """Return the role that a header's words point to more than to any other, if there is one."""
    scores = {name: role.score(header) for name, role in roles.items()}
    highest = max(scores.values(), default=0)
    best = [name for name, score in scores.items() if score == highest]
    return best[0] if highest and len(best) == 1 else None


def header_words(header: str) -> list[str]:
    """Return a header's words in lower case, split at spaces, punctuation and camel case."""
    return [word.casefold() for word in _WORD_BREAK.split(header) if word]


def is_qualified(header: str) -> bool:
    """Return whether brackets change a header's meaning, as in `Weight (max)`."""
    bracketed = " ".join(re.findall(r"\(.*\)|\[.*\]", header))
    return not _QUALIFIERS.isdisjoint(header_words(bracketed))
