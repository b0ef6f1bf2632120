"""Tables on standard output, and progress on standard error when that is a terminal."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table as RichTable

from rvemu.studies.report import Table, cell_text

PIPE_WIDTH = 160  # so that a file or a pipe gets whole rows
PROSE_WIDTH = 100
_NUMBER = re.compile(r"[-+0-9.,e%x]*")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit without a word


def _console() -> Console:
    width = None if sys.stdout.isatty() else PIPE_WIDTH
    return _Console(width=width, markup=False, highlight=False, emoji=False)


def show(table: Table) -> None:
    rows = [[cell_text(cell) for cell in row] for row in table.rows]
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(table.columns):
        numeric = all(_NUMBER.fullmatch(row[number]) for row in rows)
        drawn.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*row)
    console = _console()
    console.print(table.title, style="bold")
    if rows:
        console.print(drawn)
    show_notes(table.notes)


def show_notes(notes: Iterable[str]) -> None:
    console = _console()
    for note in notes:
        console.print(note, style="dim", width=min(console.width, PROSE_WIDTH))


def _progress(*columns: Any) -> AbstractContextManager[Progress]:
    """Without a terminal it is never started, since older versions of rich print a line even so."""
    console = Console(stderr=True)
    progress = Progress(*columns, console=console, transient=True)
    return progress if console.is_terminal else nullcontext(progress)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Yields a function that takes the experiments done, their total, and the latest one's name."""
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
    with _progress(*columns) as progress:
        task = progress.add_task("", total=None)
        yield lambda done, total, what: progress.update(
            task, completed=done, total=total, description=what
        )


@contextmanager
def progress_line(what: str) -> Iterator[Callable[[int], None]]:
    """Yields a callback for `Machine.run`."""
    with _progress(SpinnerColumn(), TimeElapsedColumn(), "{task.description}") as progress:
        task = progress.add_task(what, total=None)
        yield lambda done: progress.update(task, description=f"{what}: {done:,} instructions")
