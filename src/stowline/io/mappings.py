"""Mapping files: a site's own headers, codes and formats."""

import difflib
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.core.settings import Settings, parse
from stowline.io.cells import cell_text, without_decimal
from stowline.io.toml import read_toml

NEAR_MISS = 0.8  # the similarity from which a name counts as a misspelling of ours


class _Sections(Settings, frozen=True):
    columns: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies an empty default)
    formats: dict[str, str | list[str]] = {}  # noqa: RUF012
    values: dict[str, dict[Any, Any]] = {}  # noqa: RUF012


class TableMapping:
    """The content of a mapping file. A role is our name for a column."""

    def __init__(self, content: Any, source: str | Path):
        sections = parse(_Sections, content, source)
        self.source = source
        self.columns = {
            role: self._texts(theirs, f"columns.{role}")
            for role, theirs in sections.columns.items()
        }
        self._values = {role: self._codes(role, codes) for role, codes in sections.values.items()}
        formats = dict(sections.formats)
        self.position = self._position(formats.pop("position", None))
        self._patterns = {role: self._time_patterns(role, given) for role, given in formats.items()}

    def translate(self, role: str, text: str) -> str:
        """Return our value for one of theirs, or the text itself if the mapping has none."""
        return self.changes(role, [text]).get(text, text)

    def has_values(self, role: str) -> bool:
        """Return whether the mapping translates any value of a role."""
        return bool(self._values.get(role))

    def changes(self, role: str, texts: Iterable[str]) -> dict[str, str]:
        """Return our value for each of the texts that the mapping translates."""
        codes = self._values.get(role)
        if not codes:
            return {}
        return {text: codes[key] for text in texts if (key := _code_key(text)) in codes}

    def patterns(self, role: str) -> list[str]:
        """Return the `strptime` patterns for a column of times."""
        return self._patterns.get(role) or self._patterns.get("time", [])

    def check_roles(self, known: Iterable[str]) -> None:
        """Refuse a role that looks like a misspelling of one that the problem knows."""
        roles = list(known)
        for role in (*self.columns, *self._values, *self._patterns):
            if role in roles or (role == "time" and role in self._patterns):
                continue
            if close := difflib.get_close_matches(role.casefold(), roles, 1, NEAR_MISS):
                cause = f"there is no column {role!r} of ours; did you mean {close[0]}?"
                raise InputError(cause, self.source)

    def _texts(self, given: Any, key: str) -> list[str]:
        items = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(item, str | int | float) for item in items):
            raise InputError(f"{key} takes text or a number", self.source)
        return [cell_text(item) for item in items]

    def _codes(self, role: str, given: Mapping[Any, Any]) -> dict[str, str]:
        codes: dict[str, str] = {}
        for theirs, ours in given.items():
            key = f"values.{role}.{theirs}"
            if not isinstance(ours, str | int | float):
                raise InputError(
                    f"{key} takes text or a number; quote a key with dots", self.source
                )
            if codes.setdefault(_code_key(cell_text(theirs)), cell_text(ours)) != cell_text(ours):
                raise InputError(f"{key} is given twice, since case does not count", self.source)
        return codes

    def _position(self, pattern: str | list[str] | None) -> re.Pattern[str] | None:
        if pattern is None:
            return None
        if not isinstance(pattern, str):
            raise InputError("formats.position takes one regular expression", self.source)
        try:
            compiled = re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            cause = f"formats.position is not a regular expression: {error}"
            raise InputError(cause, self.source) from None
        if not compiled.groupindex:
            cause = r"formats.position needs named groups, as in (?P<bay>\d\d)"
            raise InputError(cause, self.source)
        return compiled

    def _time_patterns(self, role: str, given: str | list[str]) -> list[str]:
        patterns = [given] if isinstance(given, str) else given
        for pattern in patterns:
            if "%Z" in pattern:
                cause = f"formats.{role} cannot use %Z, whose meaning depends on the computer"
                raise InputError(f"{cause}; write the zone's name out", self.source)
            if not _is_pattern(pattern):
                cause = f"formats.{role} is {pattern!r}, which is not a strptime pattern"
                raise InputError(f"{cause} such as '%d.%m.%Y %H:%M'", self.source)
        return patterns


def mapping_of(source: Any) -> TableMapping | None:
    """Return the mapping in a TOML file, or in a dict of the same shape."""
    if source is None or isinstance(source, TableMapping):
        return source
    if isinstance(source, str | PathLike):
        return TableMapping(read_toml(Path(source)), Path(source))
    return TableMapping(source, "the mapping")


def _code_key(text: str) -> str:
    return without_decimal(text.strip()).casefold()


def _is_pattern(pattern: str) -> bool:
    try:
        datetime.strptime(datetime(2026, 3, 14, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return "%" in pattern
