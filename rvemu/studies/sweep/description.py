"""Reading a sweep file into its points. docs/sweeps.md explains each key."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from rvemu.machines import DEFAULT_MACHINE
from rvemu.machines.files import Origins, read_toml, suggestion
from rvemu.studies.sweep.tasks import FIGURES
from rvemu_asm.errors import InputError

FORMAT_VERSION = 1
MOST_POINTS = 100_000
SUBJECTS = ("kernel", "expr", "program")

Point = dict[str, Any]
"""A value for each key; one in a table is called as in `set.scratchpad.banks`."""

_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
_Text = Annotated[str, msgspec.Meta(min_length=1, pattern=r"^[^\x00]*$")]


class _Key(NamedTuple):
    type: Any
    wanted: str  # the type in words
    subjects: tuple[str, ...] = SUBJECTS  # that it applies to
    is_axis: bool = True  # a list gives a point for each item


_STENCILS, _PROGRAMS = ("kernel", "expr"), ("program",)
_KEYS = {
    "kernel": _Key(_Text, "a kernel's name or a .py file"),
    "expr": _Key(_Text, "a formula in quotes"),
    "program": _Key(_Text | Annotated[tuple[_Text, ...], msgspec.Meta(min_length=1)], "a file"),
    "machine": _Key(_Text, "a machine's name or a .toml file"),
    "variant": _Key(_Text, "a variant's name", _STENCILS),
    "dtype": _Key(_Text, "a number format's name", _STENCILS),
    "shape": _Key(_Text | _Count, 'a shape in quotes, such as "64x64"', _STENCILS),
    "steps": _Key(_Count, "a whole number", _STENCILS),
    "boundary": _Key(Literal["fixed", "periodic"], '"fixed" or "periodic"', ("expr",)),
    "tune": _Key(bool, "true or false", _STENCILS),
    "reassociate": _Key(bool, "true or false", _STENCILS),
    "timed": _Key(bool, "true or false"),
    "script": _Key(_Text, "a linker script", _PROGRAMS),
    "max_instructions": _Key(_Count, "a whole number", _PROGRAMS),
    "include": _Key(_Text | tuple[_Text, ...], "a folder or a list of them", _PROGRAMS, False),
    "extension": _Key(_Text | tuple[_Text, ...], "a file or a list of them", SUBJECTS, False),
}
_TABLES = {
    "set": _Key(bool | int | float | str | tuple[str, ...], "a value for the machine's key"),
    "input": _Key(int | float | _Text, "a number or a file", _STENCILS),
    "define": _Key(int | str, "a whole number or text", _PROGRAMS),
    "load": _Key(_Text, "a file", _PROGRAMS),
}


class Sweep(NamedTuple):
    folder: Path  # that its paths start from
    points: list[Point]
    plotted: tuple[str, ...]  # the figures
    origins: Origins


def read_sweep(file: Path) -> Sweep:
    origins = Origins()
    top = read_toml(file, origins)
    try:
        return _sweep(file, top, origins)
    except _Mistake as mistake:
        key, message = mistake.args
        raise InputError(f"{key}: {message}" if key else message, origins.place(key)) from None


class _Mistake(Exception):
    """A key, and what is wrong with it."""


def _sweep(file: Path, top: dict[str, Any], origins: Origins) -> Sweep:
    if (version := top.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise _Mistake("version", f"this rvemu reads version {FORMAT_VERSION}, not {version!r}")
    plotted = top.pop("plot", ["cycles", "fpu_utilisation"])
    plotted = tuple(plotted if isinstance(plotted, list) else [plotted])
    for figure in (figure for figure in plotted if figure not in FIGURES):
        raise _Mistake("plot", f"there is no figure {figure!r}; there are {', '.join(FIGURES)}")
    runs = top.pop("run", [{}])
    if not (runs and isinstance(runs, list) and all(isinstance(run, dict) for run in runs)):
        raise _Mistake("run", "begin each run with [[run]]")
    shared = {"machine": [DEFAULT_MACHINE], **_axes(top, "")}
    grids = [grid for run in runs for grid in _grids(shared, _axes(run, "run."))]
    for key in (key for key in shared if not any(key in grid for grid in grids)):
        if not any(key in run for run in runs) and key not in SUBJECTS:
            raise _Mistake(key, _misplaced(key))
    count = sum(math.prod(map(len, grid.values())) for grid in grids)
    if count > MOST_POINTS:
        raise _Mistake("", f"it has {count:,} points, and a sweep has at most {MOST_POINTS:,}")
    points = [
        dict(zip(grid, values, strict=True))
        for grid in grids
        for values in itertools.product(*grid.values())
    ]
    return Sweep(file.parent, points, plotted, origins)


def _rule(key: str) -> _Key:
    return _KEYS.get(key) or _TABLES[key.partition(".")[0]]


def _misplaced(key: str) -> str:
    return f"it goes with {' or '.join(_rule(key).subjects)} alone"


def _grids(shared: dict[str, list[Any]], own: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """The axes of each kind of subject that a run has, the subject first."""
    axes = shared | own
    subjects = [key for key in own if key in SUBJECTS] or [k for k in shared if k in SUBJECTS]
    if not subjects:
        raise _Mistake("", 'say what to run, as in kernel = "jacobi", expr = ... or program = ...')
    for key in (key for key in own if not set(_rule(key).subjects) & set(subjects)):
        raise _Mistake(f"run.{key}", _misplaced(key))
    for subject in subjects:
        others = (key for key in axes if key not in SUBJECTS and subject in _rule(key).subjects)
        yield {key: axes[key] for key in (subject, *others)}


def _axes(table: dict[str, Any], within: str) -> dict[str, list[Any]]:
    axes = {}
    for name, given in table.items():
        if name in _TABLES and isinstance(given, dict):
            entries = list(_flattened(name, given))
        elif name in _TABLES:
            raise _Mistake(within + name, f"it must be a table, begun with [{within}{name}]")
        elif name in _KEYS:
            entries = [(name, given)]
        else:
            known = [*_KEYS, *_TABLES, *([] if within else ["run", "plot", "version"])]
            hint = f"{suggestion(name, known)}; there are {', '.join(known)}"
            raise _Mistake(within + name, f"there is no such key{hint}")
        for key, value in entries:
            if key in axes:
                raise _Mistake(within + key, "it is given twice")
            axes[key] = _values(key, value, within)
    return axes


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(f"{key}.{name}", inner)
    else:
        yield key, value


def _values(key: str, given: Any, within: str) -> list[Any]:
    rule, values = _rule(key), []
    for item in given if isinstance(given, list) and rule.is_axis else [given]:
        whole = rule.type is _Count and isinstance(item, float) and item.is_integer()  # as 1e9
        try:
            values.append(msgspec.convert(int(item) if whole else item, rule.type))
        except msgspec.ValidationError:
            raise _Mistake(within + key, f"expected {rule.wanted}, not {item!r:.60}") from None
        if key == "shape":
            values[-1] = re.sub(r"\s*[xX,]\s*", "x", str(item).strip())
            if not re.fullmatch(r"[0-9]{1,12}(x[0-9]{1,12}){0,7}", values[-1]):
                raise _Mistake(within + key, f"expected {rule.wanted}, not {item!r:.60}")
    if not values:
        raise _Mistake(within + key, "the list is empty")
    return values


def table_of(point: Point, name: str) -> dict[str, Any]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): v for key, v in point.items() if key.startswith(prefix)}
