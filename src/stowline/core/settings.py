"""Typed settings, validated wherever they come from: Python, TOML or a policy file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from stowline.core.errors import InputError

T = TypeVar("T")

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all settings. A misspelt one is an error, and never a silent default."""


def parse(settings_type: type[T], values: Any, source: str | Path | None = None) -> T:
    """Return validated settings. Numbers may be written as text, as on the command line."""
    try:
        return msgspec.convert(values, settings_type, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "").replace("Object contains unknown field", "no setting")
        raise InputError(cause, source) from None
    except UnicodeError:
        raise InputError("a name or a value is not valid text", source) from None


def plain(settings: Any) -> Any:
    """Return settings as the dicts and lists that `parse` accepts."""
    return msgspec.json.decode(msgspec.json.encode(settings, order="deterministic"))


def given_names(settings: Settings, settings_type: type[Settings]) -> list[str]:
    """Return the names of those settings of a type that do not have their defaults."""
    names = []
    for field in msgspec.structs.fields(settings_type):
        value = getattr(settings, field.name)
        # A value may be an array or a data frame, which `!=` would compare cell by cell.
        is_given = value is not None if field.default is None else value != field.default
        if is_given:
            names.append(field.name)
    return names


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested settings. Later layers win, and a table of another `kind` replaces the old."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            old = merged.get(key)
            if isinstance(old, Mapping) and isinstance(value, Mapping):
                replaces = "kind" in old and value.get("kind", old["kind"]) != old["kind"]
                value = value if replaces else merge(old, value)
            merged[key] = value
    return merged
