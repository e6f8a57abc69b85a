"""Settings from TOML files."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from stowline.core.errors import InputError
from stowline.core.settings import parse
from stowline.io.files import read_text

T = TypeVar("T")


def read_toml(path: Path) -> dict[str, Any]:
    """Return the tables of a TOML file, or raise `InputError`."""
    try:
        return msgspec.toml.decode(read_text(path))
    except InputError:
        raise
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(str(error), path) from None


def layout_from(layout_type: type[T], source: Any) -> T:
    """Return the layout in a TOML file, or in a dict of the same shape."""
    if source is None:
        raise InputError("this needs a layout; add --layout FILE.toml")
    if isinstance(source, layout_type):
        return source
    if isinstance(source, dict):
        return parse(layout_type, source)
    return parse(layout_type, read_toml(Path(source)), Path(source))
