"""--check and --seed on the command line."""

import json

import numpy as np
import pytest

import gallery
from rvemu.cli import main

RACY = str(gallery.FOLDER / "201-missing-barrier.s")


def test_a_failed_check_leaves_the_same_files_as_a_plain_run(tmp_path, capsys):
    statistics = []
    for name, extra, status in (("plain", [], 0), ("checked", ["--check"], 125)):
        files = [
            "--stats",
            f"{tmp_path}/{name}.json",
            "--dump",
            f"x:int32:8x16={tmp_path}/{name}.npy",
        ]
        assert main(["run", RACY, "--timed", *files, *extra]) == status
        statistics.append(json.loads((tmp_path / f"{name}.json").read_text()))
    plain, checked = statistics
    assert np.array_equal(np.load(tmp_path / "plain.npy"), np.load(tmp_path / "checked.npy"))
    assert (plain["cycles"], plain["harts"]) == (checked["cycles"], checked["harts"])
    assert [finding["kind"] for finding in checked["findings"]] == ["race"]
    assert "race on x[3, 2]" in capsys.readouterr().err


@pytest.mark.parametrize("how", [[], ["--no-timed", "--seed", "9"]], ids=["timed", "seeded"])
def test_a_stencil_is_checked(capsys, how):
    assert main(["stencil", "jacobi", "--shape", "20x20", "--check", "--json", *how]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["matches_reference"] and output.err == ""


def test_a_seed_for_a_timed_run_is_pointed_out(capsys):
    assert main(["run", RACY, "--timed", "--seed", "1"]) == 0
    assert "--seed has no effect on a timed run" in capsys.readouterr().err
