"""Tables and formatted numbers, which the terminal and the HTML reports share."""

import math
import sys
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from stowline.core.words import counted
from stowline.evaluation.statistics import Estimate

if TYPE_CHECKING:
    import rich.table

LINE_WIDTH = 120  # Text that does not go to a terminal is wrapped after this many characters.
OWN_RULE = "This is one of your own rules."  # A report says this where it explains each rule.
GENERATOR = "the generator"  # This is the source of a comparison whose instances are generated.
NAMED_INSTANCES = 5


class Table(NamedTuple):
    """A table of formatted cells. Its first column holds labels, and the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Text(NamedTuple):
    """A comparison in words. The first of the findings is the verdict, if there is one."""

    title: str
    tables: Sequence[Table]
    findings: Sequence[str]
    legend: str
    caption: str = ""  # This line above the tables says what was run, with its seed.
    remarks: Sequence[str] = ()  # They are minor findings, which stand below the tables.
    about_methods: Mapping[str, str] = MappingProxyType({})  # Each method has a line, by name.

    def render(self) -> str:
        """Return the text as it is printed: the findings first, and then the evidence."""
        items: list[str | Table] = [self.title]
        for paragraph in filter(None, [*self.findings, self.caption]):
            items += ["", paragraph]
        items += [*self.tables, self.legend, *self.remarks]
        if self.about_methods:
            items += ["", *(f"{name}: {line}" for name, line in self.about_methods.items())]
        return render(items)


def render(items: Sequence[str | Table]) -> str:
    """Return paragraphs and tables as plain text, to suit the width and encoding of stdout."""
    import rich.console

    console = rich.console.Console(
        width=None if sys.stdout.isatty() else LINE_WIDTH,
        color_system=None,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    with console.capture() as output:
        for item in items:
            console.print(item if isinstance(item, str) else _rich_table(item))
    return output.get().removesuffix("\n")


def _rich_table(table: Table) -> "rich.table.Table":
    import rich.box
    import rich.table

    layout = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    label, *names = table.header
    layout.add_column(label)
    for name in names:
        layout.add_column(name, justify="right")
    for row in table.rows:
        layout.add_row(*row)
    return layout


def question_about(problem_name: str) -> str:
    """Return the title of a comparison of costs, which its verdict answers."""
    return f"{problem_name}: what does the policy save?"


def list_names(names: Sequence[str], limit: int = NAMED_INSTANCES) -> str:
    """Return names as in "a, b and c". Those beyond the limit are only counted."""
    shown = list(names[:limit])
    if len(names) > limit:
        shown.append(f"{len(names) - limit:,} more")
    *others, last = shown
    return f"{', '.join(others)} and {last}" if others else last


def describe_instances(names: Sequence[str], noun: str, source: str, seed: int) -> str:
    """Return words that say which instances were compared, and name those of a user."""
    if source == GENERATOR:
        return f"{counted(len(names), f'generated {noun}')} (seed {seed})"
    which = list_names(names) if len(names) <= NAMED_INSTANCES else f"{names[0]} to {names[-1]}"
    return f"{counted(len(names), noun)} of yours ({which})"


def format_amount(value: float, digits: int = 3) -> str:
    """Return a cost with at least so many significant digits, and without an exponent."""
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"


def format_rounded(value: float) -> str:
    """Return an extrapolated amount with three significant digits and no more."""
    return format_amount(float(f"{value:.3g}"))


def format_cost(cost: float) -> str:
    """Return a mean cost as a table shows it."""
    decimals = 2 if abs(cost) >= 10 else 3
    return f"{cost:,.{decimals}f}"


def format_share(estimate: Estimate | None) -> str:
    """Return a share as a percentage, such as "96.20%"."""
    if estimate is None:
        return ""
    if estimate.mean == 1:
        return "100%"
    # Rounding must not turn one failure in 50,000 into 100%.
    return f"{min(estimate.mean, 0.9999):.2%}"


def format_estimate(estimate: Estimate | None, signed: bool = False) -> str:
    """Return a mean with the margin of its interval, such as "4.05 ± 0.21"."""
    if estimate is None:
        return ""
    mean = f"{estimate.mean:+.2f}" if signed else f"{estimate.mean:.2f}"
    if estimate.high is None:
        return mean
    return f"{mean} ± {estimate.high - estimate.mean:.2f}"


def format_duration(seconds: float | None) -> str:
    """Return a duration in the unit that suits it, such as "1.5 ms"."""
    if not seconds:
        return ""
    if seconds >= 1:
        return _format_quantity(seconds, "s")
    if seconds >= 1e-3:
        return _format_quantity(seconds / 1e-3, "ms")
    return _format_quantity(seconds / 1e-6, "µs")


def format_limits(seconds: float | None, iterations: int | None) -> str:
    """Return the limits of a search, such as "0.5 s or 100 iterations"."""
    limits = []
    if seconds:
        limits.append(f"{seconds:g} s" if seconds >= 0.1 else f"{1000 * seconds:g} ms")
    if iterations:
        limits.append(counted(iterations, "iteration"))
    return " or ".join(limits)


def _format_quantity(value: float, unit: str) -> str:
    decimals = 0 if value >= 10 else 1
    return f"{value:.{decimals}f} {unit}"
