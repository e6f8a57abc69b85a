"""Finding a sheet's header, and the role of each column under it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from stowline.core.errors import InputError
from stowline.io.cells import HEADER_WITHIN, header_key
from stowline.io.joins import Record
from stowline.io.sheets import Sheet

Roles = Mapping[str, Sequence[str]]  # our name for each column, and its other spellings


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


def _headers(sheet: Sheet, roles: Roles) -> Iterator[Header]:
    """Yield each of the first rows as if it were the header."""
    aliases = {header_key(name): role for role in roles for name in (role, *roles[role])}
    mapped = sheet.mapping.columns if sheet.mapping else {}
    named = {role: theirs for role, theirs in mapped.items() if role in roles}
    named |= {role: [theirs] for role, theirs in _told(sheet, roles).items()}
    for position, cells in enumerate(sheet.records[:HEADER_WITHIN]):
        candidates = _by_name(cells, named)
        candidates |= _by_alias(cells, aliases, candidates)
        yield Header(position, candidates)


def choose_columns(sheet: Sheet, header: Header, roles: Roles, all_mapped: bool) -> dict[str, int]:
    """Return the column of each role. With `all_mapped`, all of `--columns` must be there."""
    cells = sheet.records[header.position]
    line = sheet.lines[header.position]
    keys = set(map(header_key, cells))
    missing = [name for name in _told(sheet, roles).values() if header_key(name) not in keys]
    if all_mapped and missing:
        raise InputError(f"no column is named {missing[0]}", sheet.source, line)
    for role, columns in header.candidates.items():
        if len(columns) > 1:
            rivals = " and ".join(repr(cells[column]) for column in columns)
            cause = f"{rivals} could each be {role}; choose with --columns {role}=NAME"
            raise InputError(cause, sheet.source, line)
    return {role: header.candidates[role][0] for role in roles if role in header.candidates}


def _told(sheet: Sheet, roles: Roles) -> dict[str, str]:
    """Return the header that `--columns` gives each role."""
    told = {}
    for pair in filter(None, (sheet.options.columns or "").split(",")):
        role, _, theirs = pair.partition("=")
        if role.strip() not in roles or not theirs:
            cause = f"--columns takes OURS=YOURS pairs, where OURS is one of {', '.join(roles)}"
            raise InputError(f"{cause}; got {pair!r}")
        told[role.strip()] = theirs.strip()
    return told


def _by_name(cells: Record, named: Roles) -> dict[str, list[int]]:
    """Return the columns that the user has named. The first name that is present wins."""
    # A header that is named exactly is no loose match for another name: Time (in), Time (out).
    exact_names = {name for names in named.values() for name in names}
    keys = ["" if cell in exact_names else header_key(cell) for cell in cells]
    found = {}
    for role, names in named.items():
        for name in filter(None, names):
            wanted = header_key(name)
            exact = [column for column, cell in enumerate(cells) if cell == name]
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
    keys = [header_key(cell) for cell in cells]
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
