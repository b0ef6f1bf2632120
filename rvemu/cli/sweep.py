"""rvemu sweep"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from rvemu.analysis.reports import counted
from rvemu.cli import GUEST_FAILED, options
from rvemu.cli.display import progress_bar, show, show_notes
from rvemu.studies.report import Cell, Table
from rvemu.studies.sweep import Finished, run_sweep
from rvemu.studies.sweep.results import Row

MOST_JOBS = 1024
SHOWN_ROWS, SHOWN_ERRORS = 40, 5


def _jobs(text: str) -> int:
    if not 1 <= (jobs := options.count(text)) <= MOST_JOBS:
        raise argparse.ArgumentTypeError(f"it is from 1 to {MOST_JOBS}, not {jobs}")
    return jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="SWEEP.toml", help="what to run, and on what")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the table and the charts; the points that it holds already are not run again",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", "-j", type=_jobs, metavar="N", help="processes (default: one for each processor)"
    )
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers"
    )


def _say(message: str) -> None:
    print(f"rvemu: {message}", file=sys.stderr, flush=True)


def _log(done: int, total: int, what: str) -> None:
    _say(f"{done}/{total} {what}".rstrip())


def run(args: argparse.Namespace) -> int:
    with progress_bar() as bar:
        progress = bar if sys.stderr.isatty() else _log
        finished = run_sweep(args.file, args.out, args.jobs, args.scheduler, progress, _say)
    rows = finished.rows
    failed = [row for row in rows if row["status"] != "ok"]
    points = counted(len(rows), "point")
    show(_table(finished, f"{points}: {finished.reused:,} reused, {len(failed):,} failed"))
    causes = Counter(row["error"].partition("\n")[0] for row in failed)
    show_notes(
        f"{count:,} failed with {error}" for error, count in causes.most_common(SHOWN_ERRORS)
    )
    print(f"Saved in {args.out}: {', '.join(finished.files)}", file=sys.stderr)
    return GUEST_FAILED if len(failed) == len(rows) else 0


def _table(finished: Finished, title: str) -> Table:
    rows = finished.rows
    varied = [name for name in finished.settings if len({row.get(name) for row in rows}) > 1]
    figures = ("cycles", "instructions", "fpu_utilisation")
    measured = [name for name in figures if any(row.get(name) is not None for row in rows)]
    columns = [*(varied or finished.settings[:1]), *measured, "status"]
    cells = [[_cell(row, name) for name in columns] for row in rows[:SHOWN_ROWS]]
    more = len(rows) - len(cells)
    return Table(title, columns, cells, [f"and {more:,} more"] if more else [])


def _cell(row: Row, name: str) -> Cell:
    value = row.get(name)
    if name == "fpu_utilisation" and value is not None:
        return f"{value:.1%}"
    return str(value).lower() if isinstance(value, bool | float) else value
