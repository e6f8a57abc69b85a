"""The values of `--set`, as nested settings."""

import tomllib
from typing import Any

from stowline.core.errors import InputError
from stowline.core.settings import merge


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Return the settings that assignments such as `a.b=value` give. A later one wins."""
    layers = []
    for assignment in assignments or ():
        dotted_name, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise InputError(f"--set takes NAME=VALUE; got {assignment!r}")
        layer = _parse_value(text)
        for name in reversed(dotted_name.strip().split(".")):
            layer = {name: layer}
        layers.append(layer)
    return merge(*layers)


def _parse_value(text: str) -> Any:
    """Read a value as TOML. Since a shell strips quotes, a word or a list may also be bare."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        words = [word.strip(" '\"") for word in text.strip("[]").split(",")]
        is_list = text.startswith("[") or len(words) > 1
        return words if is_list else text
