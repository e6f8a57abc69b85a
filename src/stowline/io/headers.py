"""Finding a sheet's header, and the role of each column under it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from stowline.core.errors import InputError
from stowline.io.cells import HEADER_WITHIN, Record, header_key
from stowline.io.options import TableOptions, ignored_headers, told_columns
from stowline.io.questions import columns_option
from stowline.io.roles import Role, Roles, as_roles, is_qualified, role_by_words
from stowline.io.sheets import Sheet


class Header(NamedTuple):
    """The index of the header among a sheet's rows, and the columns that could have each role."""

    position: int
    candidates: dict[str, list[int]]


def find_header(sheet: Sheet, roles: Roles, *needed: Sequence[str]) -> Header | None:
    """Return the first row that has all the roles of one `needed` set."""
    for header in _headers(sheet, roles):
        if any(set(wanted) <= header.candidates.keys() for wanted in needed):
            return header
    return None


def missing_header(sheet: Sheet, roles: Roles, *needed: Sequence[str]) -> InputError:
    """Return the error for a sheet without a header, at the row that comes closest to one."""
    expected = "expected a header with " + "; or ".join(", ".join(wanted) for wanted in needed)
    advice = "Name other headers with --columns or --mapping"
    headers = _headers(sheet, roles)
    closest = max(headers, key=lambda header: len(header.candidates), default=None)
    if closest is None or not closest.candidates or not needed:
        return sheet.error(f"{expected}. {advice}")
    gaps = [[role for role in wanted if role not in closest.candidates] for wanted in needed]
    lacking = min(gaps, key=len)
    cause = f"{expected}. {advice}; this row lacks {', '.join(lacking)}"
    return InputError(cause, sheet.source, sheet.lines[closest.position])


def column_labels(cells: Record) -> list[str]:
    """Return what options call each column: its header, or `column 4` if that is not unique."""
    headers = [" ".join(cell.split()) for cell in cells]
    counts = Counter(headers)
    return [
        header if header and counts[header] == 1 else f"column {number}"
        for number, header in enumerate(headers, 1)
    ]


def ignored_columns(cells: Record, options: TableOptions) -> set[int]:
    """Return the columns that `--ignore` names."""
    if not options.ignore:
        return set()
    # The whole option may be one header with a comma in it.
    names = {name.casefold() for name in (*ignored_headers(options), options.ignore)}
    labels = column_labels(cells)
    return {
        column
        for column, cell in enumerate(cells)
        if cell.casefold() in names or labels[column].casefold() in names
    }


def _headers(sheet: Sheet, declared: Roles) -> Iterator[Header]:
    """Yield each of the first rows as if it were the header."""
    roles = as_roles(declared)
    aliases = {header_key(name): role for role in roles for name in (role, *roles[role].names)}
    mapped = sheet.mapping.columns if sheet.mapping else {}
    named = {role: theirs for role, theirs in mapped.items() if role in roles}
    named |= {role: [theirs] for role, theirs in _told(sheet, roles).items()}
    for position, written in enumerate(sheet.records[:HEADER_WITHIN]):
        ignored = ignored_columns(written, sheet.options)
        candidates = {
            role: kept
            for role, columns in columns_named(written, named).items()
            if (kept := [column for column in columns if column not in ignored])
        }
        cells = tuple("" if column in ignored else cell for column, cell in enumerate(written))
        candidates |= _by_alias(cells, aliases, candidates)
        for role, columns in _by_words(cells, roles, aliases, candidates).items():
            # With a mapping, columns that it does not name cause no question.
            if len(columns) == 1 or not sheet.mapping:
                candidates[role] = columns
        yield Header(position, candidates)


def choose_columns(sheet: Sheet, header: Header, roles: Roles, all_mapped: bool) -> dict[str, int]:
    """Return the column of each role. With `all_mapped`, all of `--columns` must be there."""
    cells = sheet.records[header.position]
    line = sheet.lines[header.position]
    labels = column_labels(cells)
    keys = set(map(header_key, (*cells, *labels)))
    missing = [name for name in _told(sheet, roles).values() if header_key(name) not in keys]
    if all_mapped and missing:
        raise InputError(f"no column is named {missing[0]}", sheet.source, line)
    for role, columns in header.candidates.items():
        if len(columns) > 1 and not as_roles(roles)[role].takes_first:
            raise InputError(about_rivals(cells, role, columns, sheet.options), sheet.source, line)
    return {role: header.candidates[role][0] for role in roles if role in header.candidates}


def about_rivals(cells: Record, role: str, columns: Sequence[int], options: TableOptions) -> str:
    """Return the question for several columns under a header that could each have one role."""
    labels = column_labels(cells)
    rivals = " and ".join(repr(cells[column]) for column in columns)
    choices = (columns_option({role: labels[column]}, options) for column in columns)
    return f"{rivals} could each be {role}; choose with {' or '.join(choices)}"


def _told(sheet: Sheet, roles: Roles) -> dict[str, str]:
    """Return the header that `--columns` gives each role, after checking the roles."""
    told = told_columns(sheet.options)
    for role, theirs in told.items():
        if role not in roles or not theirs:
            cause = f"--columns takes OURS=YOURS pairs, where OURS is one of {', '.join(roles)}"
            pair = f"{role}={theirs}" if theirs else role
            raise InputError(f"{cause}; got {pair!r}")
    return told


def columns_named(cells: Record, named: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """Return the columns that the user has named. The first name that is present wins."""
    # A header that is named exactly is no loose match for another name: Time (in), Time (out).
    exact_names = {name for names in named.values() for name in names}
    keys = ["" if cell in exact_names else header_key(cell) for cell in cells]
    labels = column_labels(cells)
    found = {}
    for role, names in named.items():
        for name in filter(None, names):
            wanted = header_key(name)
            exact = [column for column, cell in enumerate(cells) if cell == name]
            exact = exact or [column for column, label in enumerate(labels) if label == name]
            loose = [column for column, key in enumerate(keys) if key and key == wanted]
            same_letters = [c for c in loose if cells[c].casefold() == name.casefold()]
            if exact or loose:
                found[role] = exact or same_letters or loose
                break
    return found


def _by_alias(
    cells: Record, aliases: Mapping[str, str], named: Mapping[str, list[int]]
) -> dict[str, list[int]]:
    """Return the columns that have one of our spellings, for the roles that are still vacant."""
    taken = {column for columns in named.values() for column in columns}
    keys = ["" if is_qualified(cell) else header_key(cell) for cell in cells]
    found: dict[str, list[int]] = {}
    for column, key in enumerate(keys):
        if key in aliases and aliases[key] not in named and column not in taken:
            found.setdefault(aliases[key], []).append(column)
    for role, columns in found.items():
        best = [column for column in columns if keys[column] == header_key(role)]
        if role == "id" and not best:  # Customer ID, rather than Name
            best = [column for column in columns if keys[column].endswith(("id", "no"))]
        found[role] = best or columns
    return found


def _by_words(
    cells: Record,
    roles: Mapping[str, Role],
    aliases: Mapping[str, str],
    known: Mapping[str, list[int]],
) -> dict[str, list[int]]:
    """Return the columns whose words point to one role, for the roles that are still vacant."""
    taken = {column for columns in known.values() for column in columns}
    worded = {name: role for name, role in roles.items() if role.words}
    found: dict[str, list[int]] = {}
    for column, cell in enumerate(cells):
        if column in taken or not any(map(str.isalpha, cell)) or header_key(cell) in aliases:
            continue
        best = role_by_words(cell, worded)
        if best and best not in known:
            found.setdefault(best, []).append(column)
    return found
