"""Showing a run while it goes: on standard error, and in TensorBoard."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from torch.utils.tensorboard import SummaryWriter

Show = Callable[[Mapping[str, float], float], None]  # a row of metrics, and the budget used


@contextmanager
def display(board: Path, first_step: int, quiet: bool) -> Iterator[Show]:
    """A line for each evaluation, under a live bar where there is a terminal."""
    console = Console(stderr=True, quiet=quiet, highlight=False, markup=False, soft_wrap=True)
    columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"))
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    # Purging drops what a killed run logged after its last checkpoint.
    with (
        bar,
        SummaryWriter(str(board), purge_step=first_step, max_queue=1000, flush_secs=10) as writer,
    ):
        task = bar.add_task("", total=1.0)

        def show(row: Mapping[str, float], used: float) -> None:
            for name, value in row.items():
                if "/" in name and math.isfinite(value):
                    writer.add_scalar(name, value, row["steps"])
            speed = row["steps"] / max(row["seconds"], 1e-9)
            counts = f"{row['seconds']:6.0f} s {row['steps']:13,.0f} steps {speed:9,.0f}/s"
            bar.update(task, completed=used, description=counts)
            if "test/reward" in row:
                console.print(f"{counts}   {_summary(row)}")

        yield show


def _summary(row: Mapping[str, float]) -> str:
    words = [f"test reward {row['test/reward']:8.3f}", f"cost {row['test/cost']:.6g}"]
    for name in ("solved", "optimal") if "test/optimal" in row else ("as_good_as_rules",):
        if f"test/{name}" in row:
            words.append(f"{name.replace('_', ' ')} {row[f'test/{name}']:.1%}")
    return "   ".join(words)
