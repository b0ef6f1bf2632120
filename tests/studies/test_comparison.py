"""rvemu compare"""

import json

import numpy as np
import pytest

from rvemu.cli import main

ROUNDING = {"float64": 0, "float32": 2**-24, "bfloat16": 2**-8}


def test_four_machines_run_one_grid(tmp_path, capsys):
    grid = np.random.default_rng(0).random((66, 130))
    np.save(tmp_path / "grid.npy", grid)
    plot = tmp_path / "roofline.png"
    assert main(["compare", "--input", f"{tmp_path}/grid.npy", "--json", "--plot", str(plot)]) == 0
    rows = {row["machine"]: row for row in json.loads(capsys.readouterr().out)["rows"]}
    formats = {"snitch": "float64", "grayskull": "bfloat16", "ipu": "float32", "stx": "float32"}
    assert {name: row["dtype"] for name, row in rows.items()} == formats
    for name, row in rows.items():
        rounding = ROUNDING[row["dtype"]]
        assert row["flops"] == 4 * 64 * 128
        assert rounding / 8 <= row["error"] <= 4 * rounding + 1e-15
        assert row["share_of_peak"] == pytest.approx(row["gflops"] / row["peak_gflops"])
        assert 0 < row["share_of_peak"] < 1
        assert 0 < row["share_of_bandwidth"] <= 1
        if name != "ipu":  # the others read the grid and write it
            least = 2 * 64 * 128 * int(row["dtype"][-2:]) // 8
            assert least <= row["bytes_moved"] <= 3 * least
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--shape 8x8x8", "2 dimensions"),
        ("--shape 2x50", "nothing to compare"),
        ("-m stx -m stx", "two of the machines"),
        ("--plot roofline.gif", ".png, .svg or .pdf"),
    ],
)
def test_bad_input_is_refused(arguments, words, capsys):
    assert main(["compare", *arguments.split()]) == 2
    assert words in capsys.readouterr().err
