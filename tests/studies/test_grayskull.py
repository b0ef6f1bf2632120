"""The Grayskull study, on shorter runs than the command's."""

from dataclasses import replace

import pytest

from rvemu.studies import grayskull
from rvemu.studies.grayskull import accuracy, experiments
from rvemu.studies.plots import render
from rvemu.studies.report import Request, published


@pytest.fixture(scope="module")
def report():
    def in_turn(runs, progress):
        return {name: run() for name, run in runs.items()}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grayskull, "run_all", in_turn)
        patch.setattr(experiments, "STEPS", 1)
        patch.setattr(experiments, "MOST_ROWS", 64)
        patch.setattr(experiments, "MOST_REQUESTS", 1 << 13)
        return grayskull.reproduce(Request())


def test_every_target_is_met(report):
    assert [verdict for verdict in report.extra["accuracy"] if not verdict["met"]] == []


def test_a_wrong_figure_misses_its_target(report):
    rows = [
        replace(r, measured=r.measured * 1.5) if r.name == "V: 2 reads" else r for r in report.rows
    ]
    assert [verdict.name for verdict in accuracy.verdicts(rows) if not verdict.met] == ["V"]


def test_every_row_is_there_and_says_how_it_was_scaled(report):
    entries = published("grayskull")
    assert [row.published for row in report.rows] == [entry["value"] for entry in entries]
    assert len({row.name for row in report.rows}) == len(entries)
    for row, entry in zip(report.rows, entries, strict=True):
        assert (row.role == "context") == (row.measured is None) == ("scaled up" not in row.note)
        assert entry.get("flag", "") in row.note


def test_each_table_has_a_chart(report):
    assert len(report.charts) == 9
    assert render(report.charts["grayskull-table-VII"]).startswith(b"\x89PNG")
