"""The further columns that `--features` names."""

import csv
import difflib
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from stowline.core.errors import InputError
from stowline.io.cells import SPREADSHEET_ERRORS, TypedNumber, to_number, to_number_with_either_mark
from stowline.io.headers import column_labels, columns_named, ignored_columns
from stowline.io.mappings import NEAR_MISS
from stowline.io.tables import Table
from stowline.problems.yard.dwell.attributes import MAX_LABEL, ROLES, name_key
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.io.options import YardOptions

PREFIX = "feature "  # With it, a feature's name is a role of its table.
NUMERIC_SHARE = 0.9  # A column holds numbers if this share of its distinct texts are.


def names_in(option: str | Sequence[str] | None) -> list[str]:
    """Return the distinct names in a list, or in a text that is one row of CSV."""
    if isinstance(option, str):
        option = next(csv.reader([" ".join(option.split())], skipinitialspace=True))
    return _distinct(name.strip() for name in option or () if name.strip())


def for_policy(options: YardOptions, settings: YardSettings) -> YardOptions:
    """Return the options with the columns that a policy was trained with."""
    return changed(
        options,
        features=(*settings.features, *names_in(options.features)),
        known_on_arrival=(*settings.known_on_arrival, *names_in(options.known_on_arrival)),
    )


def unused(log: Log, settings: YardSettings) -> str:
    """Return a clause that names the log's features that a policy lacks, if there are any."""
    names = _without(log.feature_names, settings.features)
    if not names or not log.is_read:
        return ""
    return f"only a new run of train can make use of --features {','.join(names)}"


def check_read(log: Log, options: YardOptions) -> Log:
    """Return a log that was read earlier, unless it was read without one of the features."""
    missing = _without(names_in(options.features), (*log.feature_names, *ROLES))
    if missing and log.is_read:
        raise InputError(
            f"{log.name} was read without the column {missing[0]}; give the same policy or "
            "features to stowline.read"
        )
    vouched = (*log.known_on_arrival, *names_in(options.known_on_arrival))
    if not _without(vouched, log.known_on_arrival):
        return log
    return replace(log, known_on_arrival=vouched)


def resolve(options: YardOptions, table: Table) -> YardOptions:
    """Return the options, where a feature that visits keep anyway goes by the name of its role."""
    roles = {table.places[role]: role for role in ROLES if role in table}

    def resolved(option: str | Sequence[str] | None) -> tuple[str, ...]:
        return tuple(_distinct(roles.get(_place(name, table), name) for name in names_in(option)))

    names = resolved(options.features)
    vouched = resolved(options.known_on_arrival)
    if strays := _without(vouched, names):
        raise InputError(f"--known-on-arrival names {strays[0]}, which is not among --features")
    return changed(options, features=names, known_on_arrival=vouched)


def added(table: Table, options: YardOptions, is_required: bool = True) -> Table:
    """Return the table with a role for each feature. One that is not required may be absent."""
    names = names_in(options.features)
    places = {PREFIX + name: _place(name, table) for name in names}
    missing = [name for name in names if places[PREFIX + name] < 0]
    if missing and is_required:
        raise table.error(_absence(missing[0], table))
    found = {role: place for role, place in places.items() if place >= 0}
    return replace(table, places=table.places | found)


def roles_of(table: Table) -> list[str]:
    """Return the roles that `added` has given to a table."""
    return [role for role in table.places if role.startswith(PREFIX)]


def read(table: Table, names: Sequence[str]) -> np.ndarray:
    """Return the features of each row, as (rows, names) of texts."""
    texts = np.empty((len(table), len(names)), object)
    for index, name in enumerate(names):
        texts[:, index] = labels_of(
            table, name if name in ROLES and name in table else PREFIX + name
        )
    return texts


def labels_of(table: Table, role: str) -> np.ndarray:
    """Return a column that only informs forecasts, so that no cell of it makes its row bad."""
    texts = replace(table, is_checked=False).texts(role)
    labels = {text: "" if text in SPREADSHEET_ERRORS else text[:MAX_LABEL] for text in set(texts)}
    if role.startswith(PREFIX) and role in table:
        labels |= _with_decimal_points(table, role, set(texts) - {""})
        if table.mapping:
            labels |= table.mapping.changes(role.removeprefix(PREFIX), labels)
    return np.array([labels[text] for text in texts], dtype=object)


def _with_decimal_points(table: Table, role: str, texts: set[str]) -> dict[str, str]:
    """Return the numbers of a column of numbers as they are written with a decimal point."""
    numbers = [text for text in texts if math.isfinite(to_number_with_either_mark(text))]
    marked = [text for text in numbers if not isinstance(text, TypedNumber) and not text.isdigit()]
    if not marked or len(numbers) < NUMERIC_SHARE * len(texts):
        return {}
    mark = table.whole().decimal_mark(role)
    values = {text: to_number(text, mark) for text in marked}
    return {text: str(value) for text, value in values.items() if math.isfinite(value)}


def _place(name: str, table: Table) -> int:
    """Return the column that has this role, name in the mapping or header, or else -1."""
    cells = table.header.cells
    if name in table:
        return table.places[name]
    theirs = table.mapping.columns.get(name, []) if table.mapping else []
    columns = columns_named(cells, {name: [*theirs, name]}).get(name, [])
    if len(columns) > 1:
        labels = column_labels(cells)
        choices = " or ".join(f'"{labels[column]}"' for column in columns)
        raise table.error(f"several columns could be the feature {name}; name {choices}")
    if columns and columns[0] in ignored_columns(cells, table.sheet.options):
        raise table.error(f"{name} is a feature, so --ignore cannot leave it out")
    return columns[0] if columns else -1


def _absence(name: str, table: Table) -> str:
    cause = f"there is no column {name}, which --features names or the policy was trained with"
    headers = {cell.casefold(): cell for cell in table.header.cells}
    if close := difflib.get_close_matches(name.casefold(), headers, 1, NEAR_MISS):
        cause += f" (the nearest is {headers[close[0]]})"
    return f'{cause}; for another header, add "{name}" = "HEADER" to [columns] in a --mapping file'


def _distinct(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name_key(name), name)
    return list(first.values())


def _without(names: Iterable[str], others: Iterable[str]) -> list[str]:
    keys = set(map(name_key, others))
    return [name for name in names if name_key(name) not in keys]
