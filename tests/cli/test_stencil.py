import json

import numpy as np
import pytest

from rvemu.cli import main
from rvemu.stencils import reference


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stencil(capsys, line):
    status = main(["stencil", *line.split()])
    return status, *capsys.readouterr()


def test_without_a_name_it_lists_the_kernels(capsys):
    status, out, _ = stencil(capsys, "")
    assert status == 0
    assert all(word in out for word in ("jacobi_2d", "c3[3x3x3]", "base, saris"))
    listed = json.loads(stencil(capsys, "--json")[1])["kernels"]
    assert {"kernel": "box2d1r", "flops": 17}.items() <= listed[2].items()


def test_named_inputs_are_converted_and_used(capsys):
    grid = np.arange(35).reshape(5, 7) ** 2
    np.save("grid.npy", np.asfortranarray(grid))
    np.save("c.npy", np.eye(3, dtype=np.float32))
    line = "j2d9pt_gol --input grid.npy --input c=c.npy --input c0=4 --output out.npy --no-timed"
    status, out, _ = stencil(capsys, line + " --json")
    expected = grid.astype(float)
    expected[1:-1, 1:-1] = (grid[:-2, :-2] + grid[1:-1, 1:-1] + grid[2:, 2:]) / 4
    assert np.array_equal(np.load("out.npy"), expected)
    shown = {"variant": "saris", "cycles": None, "matches_reference": True, "flops": 15 * 18}
    assert status == 0
    assert shown.items() <= json.loads(out).items()


def test_variants_stand_side_by_side_with_their_cycles(capsys):
    figures = json.loads(stencil(capsys, "jacobi_2d --shape 40x50 --steps 2 --json")[1])
    assert figures["fpu_utilisation"] == 38 * 48 * 2 * 5 / (8 * figures["cycles"])
    lines = stencil(capsys, "jacobi_2d --shape 40x50 --steps 2")[1].splitlines()
    cycles = {line.split()[0]: int(line.split()[1].replace(",", "")) for line in lines[3:5]}
    assert cycles["base"] > cycles["saris"] == figures["cycles"]


def test_plot_and_emit(capsys, tmp_path):
    pytest.importorskip("matplotlib")
    assert stencil(capsys, "star3d1r --shape 4x5x6 --no-timed --plot a.png --emit a.s")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert main(["run", "a.s"]) == 0


def test_a_wrong_result_names_the_first_wrong_cell(capsys, monkeypatch):
    true_reference = reference.advance

    def disagreeing(*arguments):
        grid = true_reference(*arguments)
        grid[2, 3] += 1e-9
        return grid

    monkeypatch.setattr(reference, "advance", disagreeing)
    status, out, err = stencil(capsys, "box2d1r --shape 6x6 --no-timed --json")
    assert (status, json.loads(out)["matches_reference"]) == (125, False)
    assert "in 1 of 36 cells; the first is [2, 3]" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("jacobi2d", "did you mean 'jacobi_2d'"),
        ("jacobi_2d --variant fast", "there are: base, saris"),
        ("jacobi_2d --dtype float16", "computes in float64"),
        ("jacobi_2d --shape 4x4x4", "must have 2 dimensions"),
        ("jacobi_2d --shape 0x4", "from 1 to"),
        ("jacobi_2d --shape 99999x99999", "from 1 to"),
        ("jacobi_2d --steps 1e9 --steps 9e9", "number of steps"),
        ("jacobi_2d --input missing.npy", "missing.npy: error: cannot read it"),
        ("jacobi_2d --input k=1", "no input is called 'k'"),
        ("jacobi_2d --input ones.npy --shape 4x4", "'a' must be 4x4, not 2x2"),
        ("jacobi_2d --input complex.npy", "must hold real numbers"),
        ("box2d1r --input c=ones.npy", "'c' must be 3x3, not 2x2"),
        ("jacobi_2d --output nowhere/out.npy", "folder does not exist"),
        ("jacobi_2d --boundary periodic", "goes with --expr"),
        ("jacobi_2d --set firmware=['snich']", "did you mean 'snitch'"),
        ("missing.py", "missing.py: error: cannot read it"),
    ],
)
def test_bad_input_is_refused(capsys, line, message):
    np.save("ones.npy", np.ones((2, 2)))
    np.save("complex.npy", np.ones((2, 2), complex))
    status, out, err = stencil(capsys, line)
    assert (status, out) == (2, "")
    assert message in err
