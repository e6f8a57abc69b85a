"""The question about unread columns that could change the answer, with the options to paste."""

import csv
import io
import shlex
from collections.abc import Iterable, Mapping, Sequence

from stowline.io.options import TableOptions, ignored_headers, told_columns


def about_unread(fitting: Mapping[str, Sequence[str]], options: TableOptions) -> str:
    """Return the question for columns, each of which has the roles that it could have, if any."""
    lines = []
    for header, roles in fitting.items():
        if not roles:
            lines.append(f"  {header!r} looks like a constraint that is not supported")
            continue
        choices = " or ".join(columns_option({role: header}, options) for role in roles)
        lines.append(f"  {header!r} could be {' or '.join(roles)}: {choices}")
    leave_out = ignore_option(fitting, options)
    if len(fitting) == 1:
        start = "a column is not read, but could change the answer:"
        return "\n".join([start, *lines, f"If it plays no part, add {leave_out}"])
    start = f"{len(fitting)} columns are not read, but could change the answer:"
    if any(fitting.values()):
        lines.append(f"Settle them all in one run, as in {_example(fitting, options)}")
    return "\n".join([start, *lines, f"If they play no part, add {leave_out}"])


def columns_option(headers: Mapping[str, str], options: TableOptions) -> str:
    """Return the `--columns` that adds these headers, by role, to those already given."""
    pairs = told_columns(options) | dict(headers)
    return _option("--columns", ",".join(f"{role}={header}" for role, header in pairs.items()))


def ignore_option(headers: Iterable[str], options: TableOptions) -> str:
    """Return the `--ignore` that adds these headers to those already given."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow([*ignored_headers(options), *headers])
    return _option("--ignore", buffer.getvalue())


def _example(fitting: Mapping[str, Sequence[str]], options: TableOptions) -> str:
    """Return options that give each column its first free role, and leave out the rest."""
    chosen: dict[str, str] = {}
    rest = []
    for header, roles in fitting.items():
        free = [role for role in roles if role not in chosen]
        if free:
            chosen[free[0]] = header
        else:
            rest.append(header)
    example = columns_option(chosen, options)
    return f"{example} {ignore_option(rest, options)}" if rest else example


def _option(name: str, value: str) -> str:
    # After a space, a value that starts with a hyphen would pass for another option.
    separator = "=" if value.startswith("-") else " "
    return name + separator + shlex.quote(value)
