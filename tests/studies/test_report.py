import signal
from functools import partial

import numpy as np
import pytest

from rvemu.studies import plots
from rvemu.studies.parallel import run_all
from rvemu.studies.report import Report, Row, cell_text, comparison, published


def test_a_row_keeps_its_published_entry():
    (entry,) = published("saris", quantity="power", variant="saris")
    row = Row.beside(entry, "power", 429.0, "an estimate")
    (shown,) = Report("title", [row], []).as_json()["rows"]
    assert (shown["published"], shown["measured"], shown["role"]) == (390, 429.0, "calibrate")
    assert (shown["variant"], shown["unit"]) == ("saris", "mW")
    table = comparison("title", [row, row])
    assert [*map(cell_text, table.rows[1])][:5] == ["power [1]", "390", "429", "mW", "+10.0%"]
    assert table.notes == ["[1] an estimate"]


def test_experiments_come_back_under_their_names():
    seen = []
    results = run_all({str(n): partial(pow, n, 2) for n in range(4)}, lambda *at: seen.append(at))
    assert results == {"0": 0, "1": 1, "2": 4, "3": 9}
    assert [at[:2] for at in seen] == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_a_failure_ends_the_other_experiments():
    with pytest.raises(ZeroDivisionError):
        run_all({"fails": partial(divmod, 1, 0), "endless": signal.pause}, lambda *at: None)


def test_charts_draw_what_they_are_given():
    figure_module = pytest.importorskip("matplotlib.figure")

    def drawn(chart):
        figure = figure_module.Figure(layout="constrained")
        chart(figure)
        return figure.axes[0]

    axes = drawn(plots.bars("", "", "ab", {"x": [1, 2], "y": [3, 4]}, stacked=True))
    assert [(bar.get_y(), bar.get_height()) for bar in axes.patches][2:] == [(1, 3), (2, 4)]
    points = [plots.Point("one", 1, 2), plots.Point("two", 1, 2)]
    axes = drawn(plots.roofline("", [plots.Roof("m", 8, 2)], points))
    assert tuple(axes.lines[0].get_xydata()[1]) == (4, 8)
    assert not axes.texts[0].get_window_extent().overlaps(axes.texts[1].get_window_extent())
    assert plots.render(plots.field("", np.array([[1, np.nan]]))).startswith(b"\x89PNG")
