"""Every floating-point instruction, assembled and run by the engine."""

import re

import numpy as np
import pytest

import rvemu
from rvemu.isa.fields import ROUNDING_MODES
from rvemu.machines import load_machine
from tests.isa.floats.oracles import expected
from tests.isa.floats.samples import cases
from tests.isa.floats.test_meanings import EXTENSIONS, OPS

SETTINGS = {
    "cores.main.extensions": sorted(
        {*load_machine("rv32").extensions, *(extension.name for extension in EXTENSIONS)}
    ),
    "rules.lenient_csrs": True,  # for fmode
}
REGISTERS = {"rd": "t0", "rs1": "t1", "fd": "fa2", "fs1": "fa0", "fs2": "fa1", "fs3": "fa2"}

# A row is fcsr and three operands. The first two become the flags and the result.
PROGRAM = """
    la a0, rows
    la a1, end
1:  lw t2, 0(a0)
    fscsr t2
    lw t1, 8(a0)
    fld fa0, 8(a0)
    fld fa1, 16(a0)
    fld fa2, 24(a0)
    {instruction}
    {keep}
    frflags t2
    sw t2, 0(a0)
    addi a0, a0, 32
    bne a0, a1, 1b
    li a0, 0
    li a7, 93
    ecall
    .bss
    .balign 8
rows: .zero 32 * {count}
end:
"""


def run(mnemonic, chosen, mode="dyn"):
    encoding = OPS[mnemonic].encoding
    operands = re.sub(r"\w+", lambda name: REGISTERS.get(name[0], mode), encoding.operands)
    keep = "sw t0, 8(a0); sw zero, 12(a0)" if "t0" in operands else "fsd fa2, 8(a0)"
    source = PROGRAM.format(instruction=f"{mnemonic} {operands}", keep=keep, count=len(chosen))
    machine = rvemu.Machine("rv32", settings=SETTINGS)
    machine.load(rvemu.assemble(source, machine.spec))
    rows = [(c.flags | c.rm << 5 | c.fmode << 8, c.a, c.b, c.c) for c in chosen]
    machine.write("rows", np.array(rows, np.uint64))
    assert machine.run().exit_code == 0
    return [(row[1], row[0]) for row in machine.read("rows", np.uint64, (len(rows), 4)).tolist()]


@pytest.mark.parametrize("mnemonic", OPS)
def test_engine_matches_the_oracle(mnemonic):
    rounds_often = re.fullmatch(r"f(add|mul|madd|div|sqrt)\.[sd]", mnemonic)
    count = 4000 if rounds_often else 40 if mnemonic.startswith("v") else 400
    chosen = list(cases(mnemonic, count, seed=1))
    for case, got in zip(chosen, run(mnemonic, chosen), strict=True):
        assert got == expected(mnemonic, case), case


@pytest.mark.parametrize("mnemonic", ["fadd.d", "fmadd.s", "fdiv.d", "fcvt.w.s", "fcvt.s.d"])
@pytest.mark.parametrize("mode", ["rne", "rtz", "rdn", "rup", "rmm"])
def test_a_mode_in_the_instruction_beats_frm(mnemonic, mode):
    chosen = list(cases(mnemonic, 200))
    wanted = [expected(mnemonic, case._replace(rm=ROUNDING_MODES[mode])) for case in chosen]
    assert run(mnemonic, chosen, mode) == wanted
