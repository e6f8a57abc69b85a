"""The options that every reader of tables takes."""

import csv
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from stowline.core.settings import Settings
from stowline.io.mappings import mapping_of


class TableOptions(Settings, frozen=True):
    """What a user may say about the tables of a run."""

    columns: Annotated[
        str | None, Meta(description="your names for our columns, as in x=Easting,y=Northing")
    ] = None
    ignore: Annotated[
        str | None, Meta(description="your columns to leave out, as in skills,volume")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Meta(description="the decimal mark, where a table leaves it open")
    ] = None
    mapping: Annotated[
        Any, Meta(description="a TOML file of your headers, codes and date formats")
    ] = None
    sheet: Annotated[str | None, Meta(description="the sheet to read, in a workbook")] = None
    bad_rows: Annotated[
        Literal["error", "skip"],
        Meta(description="error (default) lists them and stops; skip leaves them out"),
    ] = "error"
    keep_totals: Annotated[
        bool, Meta(description="read rows that look like totals, such as a customer called Total")
    ] = False


Options = TypeVar("Options", bound=TableOptions)


def with_mapping_loaded(options: Options, roles: Iterable[str] = ()) -> Options:
    """Return the options with their mapping read, so that several tables read its file once.

    The mapping is checked against `roles`, the columns of all the problem's tables.
    """
    mapping = mapping_of(options.mapping)
    if mapping:
        mapping.check_roles(roles)
    return msgspec.structs.replace(options, mapping=mapping)


def without_columns(options: Options) -> Options:
    """Return the options for a side file to which `--columns` and `--ignore` do not apply."""
    return msgspec.structs.replace(options, columns=None, ignore=None)


def told_columns(options: TableOptions) -> dict[str, str]:
    """Return the header that `--columns` gives each role. A header may hold commas."""
    pairs = re.split(r",+(?=\s*\w+\s*=)", (options.columns or "").strip(","))
    parts = (pair.partition("=") for pair in pairs if pair)
    return {role.strip(): header.strip() for role, _, header in parts}


def ignored_headers(options: TableOptions) -> list[str]:
    """Return the headers in `--ignore`, which is one row of CSV."""
    row = " ".join((options.ignore or "").split())
    return [name.strip() for name in next(csv.reader([row], skipinitialspace=True)) if name]
