"""Tables and formatted numbers, which the terminal and the HTML reports share."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from stowline.core.words import counted
from stowline.evaluation.statistics import Estimate

if TYPE_CHECKING:
    import rich.table

LINE_WIDTH = 120  # Text that does not go to a terminal is wrapped after this many characters.
OWN_RULE = "This is one of your own rules."  # A report says this where it explains each rule.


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

    def render(self) -> str:
        """Return the text as it is printed."""
        return render([self.title, *self.tables, *self.findings, "", self.legend])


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
