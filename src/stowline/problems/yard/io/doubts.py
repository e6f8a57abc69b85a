"""Columns that can be read, but probably not as their owner means them."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from stowline.io import fits
from stowline.io.questions import columns_option, ignore_option
from stowline.io.tables import Table
from stowline.problems.yard.io import codes, columns, features
from stowline.problems.yard.io.records import listing

logger = logging.getLogger("stowline")

_HAS_CLOCK = re.compile(r":|[ T]\d{3,4}$|\d{9}|\d{5}[.,]")


def check_columns(tables: Sequence[Table]) -> None:
    """Ask about, or warn of, the columns of one log that would change its replay unnoticed."""
    for table in tables:
        _check_freight(table.whole())
        for role in ("time", "arrival", "departure"):
            _check_clock(table.whole(), role)
    _warn_of_absent_headers(tables)


def open_roles(table: Table, roles: Sequence[str], has_plans: bool) -> list[str]:
    """Return the roles without the vacant ones for which another column or file stands in."""
    is_covered = {
        "length_ft": "iso" in table,
        "iso": "length_ft" in table and ("cargo" in table or "reefer" in table),
        "freight": "cargo" in table,
        "reefer": "cargo" in table or "iso" in table,
        "weight_kg": "weight_t" in table,
        "planned_departure": has_plans,
    }
    wanted = (*roles, *features.roles_of(table))
    return [role for role in wanted if role in table or not is_covered.get(role)]


def _check_freight(table: Table) -> None:
    """Ask if unknown words might mean empty, since they would all pass for laden."""
    words = Counter(table.texts("freight"))
    is_translated = table.mapping is not None and table.mapping.has_values("freight")
    if is_translated or all(table.texts("cargo")) or any(map(codes.is_empty, words)):
        return
    unknown = [word for word in words if not codes.is_laden(word)]
    # A single stray word is more likely a slip than the terminal's word for empty.
    if sum(words[word] for word in unknown) > 1:
        raise table.error(
            f"{table.heading('freight')} holds {listing(unknown)}, which could mean laden or "
            'empty; say which in a --mapping file, as in [values] freight = { V = "empty" }'
        )


def _check_clock(table: Table, role: str) -> None:
    """Ask if a column has bare dates, and the next one has times of day that are not read."""
    if role not in table or any(map(_HAS_CLOCK.search, table.texts(role))):
        return
    neighbour = table.places[role] + 1
    heading = table.unread(*table.places).get(neighbour)
    if not heading:
        return
    texts = table.filled_cells(neighbour)
    if not fits.clock_times(heading, texts):
        return
    both = f"{table.heading(role)}+{heading}"
    cause = f"{table.heading(role)} has only dates, and {heading} seems to hold their times"
    if table.mapping is None:
        read_both = columns_option({role: both}, table.sheet.options)
        leave_out = ignore_option([heading], table.sheet.options)
        raise table.error(
            f"{cause}; read both with {read_both}, or only the dates with {leave_out}"
        )
    logger.warning('%s: %s; to read both, map %s = "%s"', table.source, cause, role, both)


def _warn_of_absent_headers(tables: Sequence[Table]) -> None:
    """Name the mapping's attributes that no file has, since a header may be misspelt."""
    mapping = tables[0].mapping
    if mapping is None:
        return
    for role in columns.ATTRIBUTES:
        is_absent = role in mapping.columns and not any(role in table for table in tables)
        # A planned departure is usually in a schedule, which a run may do without.
        if is_absent and role != "planned_departure":
            theirs = " or ".join(mapping.columns[role])
            logger.warning("%s: no file has the column %s for %s", mapping.source, theirs, role)
