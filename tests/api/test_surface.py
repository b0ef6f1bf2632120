"""Whatever is public must keep working, so nothing becomes public without the manual saying so."""

import io
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import rvemu
from rvemu.stencils.library import jacobi

DOCS = Path(__file__).parents[2] / "docs"
SOURCE = "li a7, 93; li a0, 0; ecall\n.data\nx: .zero 64"


def quoted(*pages):
    text = "".join((DOCS / f"{page}.md").read_text() for page in pages)
    prose = re.sub(r"(?s)```.*?```", "", text)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", prose))))


def members(value):
    inherited = dir(tuple) if isinstance(value, tuple) else dir(Exception)
    return {name for name in dir(value) if not name.startswith("_") and name not in inherited}


def test_the_api_page_has_every_public_name():
    assert set(rvemu.__all__) - quoted("api") == set()


def test_no_submodule_can_shadow_a_public_name():
    assert {module.name for module in pkgutil.iter_modules(rvemu.__path__)}.isdisjoint(
        rvemu.__all__
    )


@pytest.mark.parametrize("name", rvemu.__all__)
def test_a_public_name_is_there(name):
    assert callable(getattr(rvemu, name))


def test_every_public_member_is_in_the_manual(loaded):
    program = rvemu.assemble(SOURCE, "rv32")
    machine = loaded(program, "rv32")
    debugger = rvemu.Debugger(machine)
    pause, result = debugger.step(), machine.run()
    errors = rvemu.InputError(""), rvemu.RunError("", result)
    for pages, values in {
        ("api",): (program, machine, machine.harts[0], *errors),
        ("api", "statistics"): (result, result.harts[0]),
        ("gdb",): (debugger, pause),
        ("profile",): (rvemu.Profile,),
        ("grayskull",): (rvemu.Machine("grayskull").dram,),
    }.items():
        for value in values:
            assert members(value) - quoted(*pages) == set(), value


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda m: m.load("kernel.elf"), "what rvemu.assemble or rvemu.load gives"),
        (lambda m: m.harts[0].x["fa0"], "no integer register called 'fa0'"),
        (lambda m: m.harts[0].f.__setitem__("fa0", 1.5), "a register holds bits"),
        (lambda m: m.write("x", [[1], [1, 2]]), "rows differ in length"),
        (lambda m: m.write(None, b"1"), "a symbol or an address"),
        (lambda m: m.read("x", "int8", "4x4"), "'4x4' is not a shape"),
        (lambda m: m.read("x", "int8", 2.5), "2.5 is not a shape"),
        (lambda m: m.read_bytes("x", -1), "-1 is not a shape"),
        (lambda m: m.run("1"), "is a number"),
        (lambda m: rvemu.trace(m, io.StringIO()).__enter__(), "written as bytes"),
        (lambda m: jacobi(np.ones((4, 4)), steps=1.5), "number of steps"),
    ],
)
def test_a_mistake_is_an_input_error(loaded, mistake, words):
    with pytest.raises(rvemu.InputError, match=words):
        mistake(loaded(SOURCE, "rv32"))
