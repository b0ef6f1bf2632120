"""Wrong answers in a grid's terms."""

import dataclasses
import pickle

import numpy as np
import pytest

import gallery
import rvemu
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner

# Each of eight harts fills a row of y with its number, and the DMA core sends y to `output`.
ROWS = """.include "snitch.inc"
    li t0, 8
    beq a0, t0, mover
    slli t0, a0, 6
    la s0, y
    add s0, s0, t0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
    sw a0, 4 * \\n(s0)
    .endr
    csrr zero, BARRIER
    wfi
mover:
    csrr zero, BARRIER
    copy y, output, 512
    await_dma
    exit
"""
RIGHT = np.repeat(np.arange(8, dtype=np.int32), 16).reshape(8, 16) * (np.arange(16) < 15)
RIGHT = RIGHT.astype(np.int32)


def finished(**options):
    machine = rvemu.Machine(**options)
    machine.load(rvemu.assemble(ROWS, name="rows.s", include=[gallery.FOLDER]))
    machine.run()
    return machine


def complaint(machine, where, *cells):
    expected = RIGHT.copy()
    for cell in cells:
        expected[cell] = 99
    with pytest.raises(AssertionError) as caught:
        rvemu.assert_grid(machine, where, expected)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), rvemu.WrongAnswer)
    return str(caught.value)


@pytest.mark.parametrize("timed", [False, True])
def test_the_writer_is_followed_back_through_a_transfer(timed):
    machine = finished(check=True, timed=timed)
    rvemu.assert_grid(machine, "output", RIGHT)
    text = complaint(machine, "output", (5, 3), (6, 3))
    assert text.startswith(
        "rows.s:8:5: error: output is wrong in 2 of 128 cells; the first is output[5, 3], which "
        "holds 5 and should hold 99; hart 5 last wrote it, at rows.s:8"
    )
    assert "hart 8's transfer then copied it" in text and "rows.s:14" in text
    assert "the wrong cells are all of [5:7, 3]" in text


def test_a_cell_that_no_hart_computed():
    machine = finished(check=True)
    assert "the program never wrote that cell" in complaint(machine, "y", (2, 15))
    assert "no hart computed it" in complaint(machine, "output", (2, 15))


def test_without_the_checker_it_names_the_cell_and_says_how_to_learn_more():
    text = complaint(finished(), "y", (1, 0))
    assert "y[1, 0]" in text and "check=True" in text


def test_tolerances_and_nan():
    machine = finished()
    machine.write("x", np.array([1.0, np.nan, np.inf]))
    rvemu.assert_grid(machine, "x", [1.001, np.nan, np.inf], rtol=0.01)
    with pytest.raises(rvemu.WrongAnswer, match=r"1 of 3 cells; the first is x\[0\]"):
        rvemu.assert_grid(machine, "x", [1.001, np.nan, np.inf], atol=1e-6)
    with pytest.raises(rvemu.InputError):
        rvemu.assert_grid(machine, "x", [1.0], rtol=-1)


@pytest.mark.parametrize(
    ("machine", "settings", "variant", "shape", "writer"),
    [
        ("snitch", {}, "saris", (12, 12), r"hart \d's stream 2 last wrote it"),
        ("snitch", {}, "base", (12, 12), r"(?s)hart \d last wrote it.*fsd"),
        ("ipu", {"clusters.count": 4}, "scalar", (14, 14), r"hart \d+ last wrote it"),
        ("grayskull", {"card.columns": 1, "card.rows": 1}, "initial", (34, 34), "tile.pack"),
    ],
)
def test_a_stencils_wrong_cell_is_traced_on_any_machine(machine, settings, variant, shape, writer):
    spec = load_machine(machine, settings)
    (kernel,) = catalogue.choose(catalogue.find_workload("jacobi", spec), spec, variant)
    done = runner.run(kernel, runner.make_job(kernel, spec, shape=shape))
    spoiled = done.output.copy()
    spoiled[7, 9] += 1
    done = dataclasses.replace(done, output=spoiled)
    with pytest.raises(rvemu.RunError, match=writer) as caught:
        done.require(done.compare())
    assert "differs from numpy in 1 of" in str(caught.value) and "[7, 9]" in str(caught.value)
