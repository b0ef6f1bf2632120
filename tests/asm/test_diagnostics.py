import pickle

import pytest

import rvemu


def refusal(source, machine="snitch"):
    with pytest.raises(rvemu.AssemblyError) as caught:
        rvemu.assemble(source, machine, name="k.s")
    return caught.value


def test_a_report_has_every_error_in_order_with_caret_calls_and_hint():
    source = """\
.macro inner n
\taddi a0, a0, \\n
.endm
.macro outer
  inner 4096
.endm
kernel: call kernal
  outer
  fmad.d fa0, fa1, fa2, fa3
"""
    assert str(refusal(source)).splitlines() == [
        "k.s:7:14: error: kernal is not defined",
        "  kernel: call kernal",
        "               ^^^^^^",
        "  hint: did you mean kernel?",
        "k.s:2:2: error: 4096 is outside -2048..2047",
        "          addi a0, a0, \\n",
        "          ^^^^^^^^^^^^^^^",
        "  expands to: addi a0, a0, 4096",
        "  in the macro called at k.s:5: inner 4096",
        "  in the macro called at k.s:8: outer",
        "  hint: put the value in a register with li",
        "k.s:9:3: error: there is no instruction called fmad.d",
        "    fmad.d fa0, fa1, fa2, fa3",
        "    ^^^^^^",
        "  hint: did you mean fmadd.d?",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("li a0, N\n.equ N, 1", "N is used before it is defined at k.s:2"),
        ("lw a0, N(a1)\n.equ N, 1", "N is used before it is defined at k.s:2"),
        ("li a0, 0x100000000", "does not fit 32 bits"),
        (".byte 256", "256 does not fit 1 byte"),
        (".byte N\n.equ N, 256", "256 does not fit 1 byte"),
        (".word 1/0", "division by zero"),
        (".word 1 2", "unexpected 2"),
        (".word 1.5", "1.5 is not an integer"),
        (".word 09", "09 is not an integer"),
        ('.ascii "open', "never closed"),
        ("/* open", "never closed"),
        (".float 1e39", "too large"),
        ("j 1f", "no label 1: follows"),
        ("j 1b", "no label 1: comes before"),
        ("j .+3", "not a multiple of 2"),
        ("addi a0, a0, a1", "expected a number, not the register a1"),
        ("fadd.d fa0, a0, fa1", "expected a floating-point register, not a0"),
        ("lw a0, 8", "expected imm(rs1), not 8"),
        ("addi a0, a0, %hi(x)", "%hi cannot be used in this operand"),
        ("lui a0, %high(x)", "no operator called %high"),
        ("amoadd.w a0, a1, 4(a2)", "must be 0"),
        ("ld a0, 0(a1)", "only on RV64"),
        (".equ a, b\n.equ b, a", "in terms of itself"),
        (".equiv a, 1\n.equiv a, 2", "already defined at k.s:1"),
        ("a: .set a, 1", "already defined"),
        (".macro m\n.endm\n.macro M\n.endm", "already defined at k.s:1"),
        (".macro m a\n.endm\nm 1, 2", "takes 1 argument, not 2"),
        (".macro m a\n.endm\nm b=2", "no parameter called b"),
        (".macro m\nnop", "has no .endm"),
        (".rept 2\nnop", "has no .endr"),
        (".endr", "has no .rept"),
        (".else", "has no .if"),
        (".if 1\n.else\n.else\n.endif", "follows the .else"),
        (".popsection", "has no .pushsection"),
        (".option pop", "has no .option push"),
        (".bss\nnop", "only zeros"),
        (".bss\nx: .word x", "only zeros"),
        ("nop\n.org 0", "cannot move backwards"),
        ("a: .space b - a + 1\nb:", "depends on itself"),
        (".insn r 0x2a, 0, 0, a0, a0, a0", "ends in the bits 11"),
        (".cfi_startproc", "has no .cfi_endproc"),
        ('.attribute arch, "rv64gc"', "not for RV32"),
        (".stabs 1", ".stabs is not supported"),
    ],
)
def test_refused(source, message):
    (found,) = refusal(source).diagnostics
    assert message in found.message


def test_an_instruction_of_another_machine_says_so():
    assert "frep.o is not an instruction of the machine rv32" in str(
        refusal("frep.o t0, 1", "rv32")
    )


def test_division_assembles_on_a_machine_that_traps_on_it():
    assert rvemu.assemble("fdiv.d f0, f0, f0", "snitch").to_bytes("bin").hex() == "5370001a"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("beq a0, a1, 8", "for a distance write .+8"),
        ('.warning "careful"', "careful"),
        ("la a0, x\n.section .mine\nx: .word 1", "which is not loaded"),
    ],
)
def test_warned(bench, source, message):
    (warning,) = rvemu.assemble(source, script=bench.write("low.ld", "SECTIONS { }")).warnings
    assert message in str(warning)
    assert ": warning: " in str(warning)


def test_a_symbol_of_another_file_that_is_not_global(bench):
    sources = [bench.write("a.s", "call f"), bench.write("b.s", "f: ret")]
    assert "b.s defines it, but does not make it visible with .globl" in str(refusal(sources))


def test_a_global_defined_twice(bench):
    sources = [bench.write(name, ".globl f\nf: ret") for name in ("a.s", "b.s")]
    assert "b.s:2:1: error: f is already defined at" in str(refusal(sources))


def test_an_error_crosses_to_another_process():
    error = refusal("nope\nnope 2")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in str(refusal("nope \x1b[2J"))
