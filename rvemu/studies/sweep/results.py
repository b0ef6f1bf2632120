"""A sweep's folder: a file for each finished point, and the table of them all."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rvemu.api.files import require_writable, write_whole
from rvemu.studies.sweep.description import Point
from rvemu.studies.sweep.tasks import FIGURES, KernelRun, Outcome, Task
from rvemu_asm.errors import InputError

FORMAT_VERSION = 1
CSV_FILE, JSON_FILE = "results.csv", "results.json"
_LEADING = ("kernel", "expr", "program", "variant", "machine", "shape", "steps", "dtype")
_UNSHOWN = ("include", "extension")
_FORMULA_STARTS = ("=", "+", "-", "@")

Row = dict[str, Any]


def column_of(key: str) -> str:
    return key.removeprefix("set.") if key.count(".") > 1 else key


def label_of(value: Any) -> Any:
    """A point's value as the table has it."""
    if isinstance(value, float) and value - value != 0:  # JSON has no infinity and no NaN
        return str(value)
    return " ".join(value) if isinstance(value, tuple) else value


def row_of(point: Point, task: Task | None, outcome: Outcome) -> Row:
    row = {column_of(key): label_of(value) for key, value in point.items() if key not in _UNSHOWN}
    if task and isinstance(task.run, KernelRun):
        row |= {"variant": task.run.variant, "steps": task.run.steps}
    return row | {key: value for key, value in outcome.items() if key != "retry"}


def settings_of(points: Sequence[Point]) -> list[str]:
    """The columns that say what was run."""
    keys = dict.fromkeys(key for point in points for key in point if key not in _UNSHOWN)
    if "kernel" in keys or "expr" in keys:
        keys |= dict.fromkeys(("variant", "shape", "steps", "dtype"))
    leading = [key for key in _LEADING if key in keys]
    return leading + [column_of(key) for key in keys if key not in leading]


def _as_text(value: Any) -> Any:
    """A spreadsheet takes text that begins like a formula for one, unless an apostrophe leads."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in "\t\r"
    ):
        return value and f"'{value}"
    return value


def as_csv(settings: Sequence[str], rows: Sequence[Row]) -> bytes:
    columns = ["version", *settings, "status", *FIGURES, "error"]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, columns))
    for row in rows:
        row = row | {"version": FORMAT_VERSION, "error": row.get("error", "").partition("\n")[0]}
        writer.writerow(_as_text(row.get(column)) for column in columns)
    return text.getvalue().encode(errors="replace")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._points = path, path / "points"
        try:
            self._points.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder: {error.strerror}", str(path)) from None
        for file in (path / CSV_FILE, path / JSON_FILE, self._points / "point.json"):
            require_writable(file)

    def recall(self, key: str) -> Outcome | None:
        kept = _read_json(self._points / f"{key}.json")
        outcome = kept.get("outcome") if kept.get("key") == key else None
        return outcome if isinstance(outcome, dict) and "status" in outcome else None

    def keep(self, key: str, outcome: Outcome) -> None:
        if not outcome.get("retry"):
            kept = {"version": FORMAT_VERSION, "key": key, "outcome": outcome}
            write_whole(self._points / f"{key}.json", json.dumps(kept).encode() + b"\n")

    def publish(
        self, settings: Sequence[str], rows: Sequence[Row], total: int, charts: Mapping[str, bytes]
    ) -> None:
        """Replace the table and the charts. An earlier sweep's charts would mislead, so they go."""
        earlier = _read_json(self.path / JSON_FILE).get("charts")
        for file in self.path.glob("*-by-*.png") if isinstance(earlier, list) else ():
            if file.name in earlier:  # type: ignore[operator]
                file.unlink(missing_ok=True)
        summary = {"version": FORMAT_VERSION, "points": total, "charts": list(charts), "rows": rows}
        write_whole(self.path / JSON_FILE, json.dumps(summary, indent=1).encode() + b"\n")
        write_whole(self.path / CSV_FILE, as_csv(settings, rows))
        for name, image in charts.items():
            write_whole(self.path / name, image)


def _read_json(file: Path) -> dict[str, Any]:
    """Empty if it is missing, damaged or of another version."""
    with suppress(OSError, ValueError, RecursionError):
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and content.get("version") == FORMAT_VERSION:
            return content
    return {}
