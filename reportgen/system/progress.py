"""Progress and notices, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, *, total: int) -> Iterator[Item]:
    """Yield the items under a progress bar. Where standard error is a log, the finished bar is printed once."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, force_jupyter=False)  # in a notebook, a live bar would need ipywidgets
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=description)


def notify(message: str) -> None:
    """Tell the user of a choice made on their behalf."""
    print(message, file=sys.stderr)
