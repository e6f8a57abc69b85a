"""What a whole log must agree with, and what is worth saying about it."""

from collections import Counter

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.yard.instance import MODES, Visits
from stowline.problems.yard.io.records import listing
from stowline.problems.yard.layout import SHORT_FT, Layout

SUSPECT_SECONDS = 900
SUSPECT_SHARE = 0.5
SUSPECT_FROM = 20  # Fewer plans than this may be exact by chance.


def ask_what_is_open(visits: Visits, layout: Layout, has_imo_column: bool) -> None:
    """Raise `InputError` if a replay would have to guess something that changes its result."""
    kinds = _kinds(visits)
    unsettled = []
    for block in layout.block:
        is_short = {kind[0] <= SHORT_FT for kind in kinds if block.takes(*kind)}
        if block.paired_bays is None and len(is_short) == 2:
            unsettled.append(block.name)
    if unsettled:
        raise InputError(
            f"both 20 ft and longer containers come to block{'s' * (len(unsettled) > 1)} "
            f"{', '.join(unsettled)}. In the layout, add paired_bays = true to a block whose bays "
            "are 20 ft positions, of which a longer container takes two, or paired_bays = false "
            "to one in which every container takes one slot"
        )
    limits_weight = any(block.max_weight_above_kg is not None for block in layout.block)
    if limits_weight and np.isnan(visits.weight_kg).all():
        raise InputError(
            "the layout has max_weight_above_kg, but the log has no weights; name their column "
            "with --columns weight_kg=NAME, or remove the limit"
        )
    if layout.separation and not has_imo_column and (visits.cargo == "dangerous").any():
        raise InputError(
            "the layout separates IMO classes, but the log gives none for its dangerous cargo; "
            "name their column with --columns imo_class=NAME, or remove the separation"
        )


def unwelcome(visits: Visits, layout: Layout) -> str | None:
    """Return a note on the arriving containers that no block takes, if there are any."""
    counts = {
        f"{length_ft} ft {cargo}": count
        for (length_ft, cargo), count in _kinds(visits.where(visits.stack < 0)).items()
        if not any(block.takes(length_ft, cargo) for block in layout.block)
    }
    if not counts:
        return None
    return (
        f"No block takes {sum(counts.values()):,} of the containers ({listing(counts)}), so they "
        "go to the overflow area."
    )


def too_exact(visits: Visits) -> str | None:
    """Return a note if plans match the departures so well that they seem filled in afterwards."""
    for number, mode in enumerate(MODES):
        both = np.isfinite(visits.planned) & np.isfinite(visits.departure) & (visits.mode == number)
        close = np.abs(visits.departure[both] - visits.planned[both]) <= SUSPECT_SECONDS
        if both.sum() >= SUSPECT_FROM and close.mean() >= SUSPECT_SHARE:
            return (
                f"{close.mean():.0%} of the planned departures{f' by {mode}' if number else ''} "
                "lie within 15 minutes of the true ones. If the export holds their final values, a "
                "replay sees the future and flatters every rule and policy that uses them; supply "
                "--revisions, or drop the column"
            )
    return None


def _kinds(visits: Visits) -> Counter[tuple[int, str]]:
    return Counter(zip(visits.length_ft.tolist(), visits.cargo.tolist(), strict=True))
