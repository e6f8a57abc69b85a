"""Run the long passes of a comparison side by side, and show how far they have come."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class TaskRunner(NamedTuple):
    """Runs functions on `threads` threads. Unless it is `quiet`, a terminal gets a progress bar."""

    threads: int = 1
    quiet: bool = True

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Return the results of the tasks, in their order."""
        with _progress_bar(label, len(tasks), self.quiet) as advance:
            if self.threads > 1:
                return _in_threads(tasks, self.threads, advance)
            results = []
            for task in tasks:
                results.append(task())
                advance()
            return results


def _in_threads(
    tasks: Sequence[Callable[[], T]], threads: int, advance: Callable[[], None]
) -> list[T]:
    executor = ThreadPoolExecutor(threads)
    try:
        futures = [executor.submit(task) for task in tasks]
        for future in as_completed(futures):
            future.result()
            advance()
        return [future.result() for future in futures]
    finally:
        # After an error or a Ctrl-C, no further task may begin.
        executor.shutdown(cancel_futures=True)


@contextmanager
def _progress_bar(label: str, total: int, quiet: bool) -> Iterator[Callable[[], None]]:
    """Yield a function that counts a finished task. The bar is gone when the block ends."""
    if quiet or not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn(label),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
