"""Showing a run while it goes: on standard error, and in TensorBoard."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from torch.utils.tensorboard import SummaryWriter

# It takes a row of metrics and the share of the budget that is spent.
Show = Callable[[Mapping[str, float], float], None]


@contextmanager
def display(board: Path, first_step: int, quiet: bool) -> Iterator[Show]:
    """Yield a function that logs metrics, and prints a line for each validation.

    Args:
        board: The folder for TensorBoard.
        first_step: The first step to be logged. TensorBoard drops what it has from there on, which
            a killed run logged after its last checkpoint.
        quiet: Whether to print nothing. Otherwise, a terminal also gets a progress bar.
    """
    console = Console(stderr=True, quiet=quiet, highlight=False, markup=False, soft_wrap=True)
    progress_bar = Progress(
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    with (
        progress_bar,
        SummaryWriter(str(board), purge_step=first_step, max_queue=1000, flush_secs=10) as writer,
    ):
        task = progress_bar.add_task("", total=1.0)

        def show(row: Mapping[str, float], budget_used: float) -> None:
            for name, value in row.items():
                # The names without a slash are counters, such as the steps.
                if "/" in name and math.isfinite(value):
                    writer.add_scalar(name, value, row["steps"])
            speed = row["steps"] / max(row["seconds"], 1e-9)
            counters = f"{row['seconds']:6.0f} s {row['steps']:13,.0f} steps {speed:9,.0f}/s"
            progress_bar.update(task, completed=budget_used, description=counters)
            if "test/reward" in row:
                console.print(f"{counters}   {_validation_summary(row)}")

        yield show


def _validation_summary(row: Mapping[str, float]) -> str:
    """Return the reward, the cost, and a comparison with the optimum or else with the rules."""
    fields = [f"test reward {row['test/reward']:8.3f}", f"cost {row['test/cost']:.6g}"]
    if "test/optimal" in row:
        fields.append(f"solved {row['test/solved']:.1%}")
        fields.append(f"optimal {row['test/optimal']:.1%}")
    elif "test/as_good_as_rules" in row:
        fields.append(f"as good as rules {row['test/as_good_as_rules']:.1%}")
    return "   ".join(fields)
