"""The fitted model of dwell, as a policy file stores it.

Each attribute of a container shifts its hazard of leaving. The sum of those shifts puts it into a
class, and each class has its own distribution of dwell.
"""

from typing import Annotated

from msgspec import Meta

from stowline.core.settings import Settings

MAX_CLASSES = 80  # A container keeps the number of its distribution in one byte.

Quantiles = Annotated[tuple[float, ...], Meta(min_length=2)]
# These are the changes in the level and in the slope of the hazard's log-odds, in thousandths.
Shift = tuple[int, int]


class Variable(Settings, frozen=True):
    """An attribute of a container. With `edges`, its numbers count by the bin that they fall in."""

    name: str
    edges: tuple[float, ...] = ()


class Effect(Settings, frozen=True):
    """How one variable, or a pair of them, shifts the hazard of one outbound mode."""

    mode: str
    variables: tuple[Variable, ...]
    keys: tuple[int, ...]  # They are checksums of the values, so the file names no customer.
    shifts: tuple[Shift, ...]
    # For each fold, these are the shifts that were fitted without it.
    held_out: tuple[tuple[Shift, ...], ...] = ()


class DwellClass(Settings, frozen=True):
    """The containers of one "mode/cargo" whose shift is nearest to `centre`."""

    group: str
    centre: Shift
    quantiles: Quantiles


class DwellModel(Settings, frozen=True):
    """The effects of a container's attributes, and the classes that they lead to."""

    effects: tuple[Effect, ...] = ()
    classes: Annotated[tuple[DwellClass, ...], Meta(max_length=MAX_CLASSES)] = ()
    fold_ends: tuple[float, ...] = ()  # The folds are periods of arrival, up to these times.
