"""A chart of each figure against each thing that a sweep varies."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rvemu.studies import plots
from rvemu.studies.sweep.description import SUBJECTS, Point
from rvemu.studies.sweep.results import Row, column_of, label_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SERIES = len(plots.COLOURS)
MOST_TICKS = 12
LONGEST_LABEL = 40
SUBJECT = "kernel"  # stands for whichever of SUBJECTS a point has

Sample = tuple[dict[str, Any], float]  # a point's place on each axis, and a figure


def _place(point: Point) -> dict[str, Any]:
    return {SUBJECT if key in SUBJECTS else column_of(key): label_of(v) for key, v in point.items()}


def charts(
    points: Sequence[Point], rows: Sequence[Row], figures: Sequence[str]
) -> dict[str, plots.Chart]:
    """By file name."""
    found = {}
    for figure in figures:
        pairs = zip(points, rows, strict=True)
        samples = [
            (_place(p), r[figure]) for p, r in pairs if r["status"] == "ok" and r.get(figure)
        ]
        names = dict.fromkeys(name for place, _ in samples for name in place)
        axes = [name for name in names if _varies(samples, name)]
        for axis in axes or [SUBJECT] * bool(samples):
            name = re.sub(r"[^\w.]+", "_", axis)[:100]
            found[f"{figure}-by-{name}.png"] = _chart(samples, figure, axis, axes)
    return found


def _varies(samples: Sequence[Sample], axis: str) -> bool:
    """A value that just follows from the subject, as a 3D kernel's shape does, is no axis."""
    if axis == SUBJECT:
        return len({place[SUBJECT] for place, _ in samples}) > 1
    pairs = {(place[SUBJECT], place.get(axis)) for place, _ in samples}
    return len(pairs) > len({subject for subject, _ in pairs})


def _chart(samples: Sequence[Sample], figure: str, axis: str, axes: Sequence[str]) -> plots.Chart:
    """The other axes make the series while there is room, and the rest are held at one value."""
    samples = [(place, value) for place, value in samples if axis in place]
    shown: list[str] = []
    held = []
    for other in (other for other in axes if other != axis):
        series = {tuple(map(place.get, (*shown, other))) for place, _ in samples}
        if len(series) <= MOST_SERIES or other == SUBJECT:
            shown.append(other)
        elif counts := Counter(place[other] for place, _ in samples if other in place):
            ties = [value for value, count in counts.items() if count == max(counts.values())]
            commonest = ties[len(ties) // 2]
            samples = [(p, v) for p, v in samples if p.get(other, commonest) == commonest]
            held.append(_term(other, commonest))
    curves: dict[str, dict[Any, float]] = {}
    for place, value in samples:
        name = ", ".join(_term(other, place[other]) for other in shown if other in place)
        curves.setdefault(name or _term(SUBJECT, place[SUBJECT]), {})[place[axis]] = value
    subject = [] if SUBJECT in axes else [_term(SUBJECT, samples[0][0][SUBJECT])]
    title = "; ".join([f"{figure} by {_plain(axis)}", *subject, *held])
    return _drawing(textwrap.fill(title, 90), _plain(axis), figure, curves)


def _term(axis: str, value: Any) -> str:
    named = axis in (SUBJECT, "variant", "machine", "dtype", "shape")
    return _plain(value) if named else f"{_plain(axis)} = {_plain(value)}"


def _plain(value: Any) -> str:
    """Matplotlib reads $...$ as mathematics, and hides a label that begins with _."""
    text = " ".join(str(value).split())
    text = text if len(text) <= LONGEST_LABEL else f"{text[:24]}...{text[-13:]}"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _drawing(
    title: str, axis: str, figure: str, curves: dict[str, dict[Any, float]]
) -> plots.Chart:
    places = list(dict.fromkeys(place for curve in curves.values() for place in curve))
    values = [value for curve in curves.values() for value in curve.values()]
    log_y = max(values) > 20 * min(values)
    if not all(type(place) in (int, float) for place in places):
        heights = {name: [curve.get(place) for place in places] for name, curve in curves.items()}
        return plots.bars(title, figure, list(map(_plain, places)), heights, log=log_y)
    log_x = min(places) > 0 and max(places) >= 8 * min(places) and _is_geometric(sorted(places))
    series = {name: sorted(curve.items()) for name, curve in curves.items()}

    def draw(canvas: "Figure") -> None:
        plots.lines(title, axis, figure, series, log_x, log_y)(canvas)
        axes = canvas.axes[0]
        if len(places) <= MOST_TICKS:
            axes.set_xticks(places, [f"{place:,.10g}" for place in places])
            axes.set_xticks([], minor=True)
        if not log_y:
            axes.set_ylim(0, 1.05 * max(values))

    return draw


def _is_geometric(places: Sequence[float]) -> bool:
    """Whether they are spread more evenly on a logarithmic scale than on a linear one."""
    return bool(places[-1] - places[-2] > 2 * (places[1] - places[0]))
