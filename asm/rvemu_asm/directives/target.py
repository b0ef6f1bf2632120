"""RISC-V options and attributes, and directives that are accepted and change nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rvemu_asm.diagnostics import Problem
from rvemu_asm.directives import directive, take
from rvemu_asm.source import split_operands, string_text

if TYPE_CHECKING:
    from rvemu_asm.assembler import Assembler

# The machine decides which instructions exist, and nothing is relaxed or compressed.
_WITHOUT_EFFECT = (
    "relax",
    "norelax",
    "norvc",
    "arch",
    "csr-check",
    "no-csr-check",
    "exact",
    "noexact",
)
ARCHITECTURE = 5
_ATTRIBUTES = {
    **{"stack_align": 4, "arch": ARCHITECTURE, "unaligned_access": 6},
    **{"priv_spec": 8, "priv_spec_minor": 10, "priv_spec_revision": 12},
}


@directive(".option")
def _option(asm: Assembler, operands: str) -> None:
    option = (split_operands(operands) or [""])[0]
    if option == "push":
        asm.saved_options.append(asm.pic)
    elif option == "pop":
        if not asm.saved_options:
            raise Problem("this .option pop has no .option push")
        asm.pic = asm.saved_options.pop()
    elif option in ("pic", "nopic"):
        asm.pic = option == "pic"
    elif option == "rvc":
        asm.unit.compressed = True
    elif option not in _WITHOUT_EFFECT:
        asm.warn(Problem(f"there is no option called {option}", option))


@directive(".attribute")
def _attribute(asm: Assembler, operands: str) -> None:
    name, text = take(operands, 2)
    tag = _ATTRIBUTES.get(name.removeprefix("Tag_RISCV_")) or asm.constant(name)
    value = string_text(text) if tag % 2 else asm.constant(text)
    if tag == ARCHITECTURE and not str(value).lower().startswith("rv32"):
        hint = "compile with -march=rv32imafd -mabi=ilp32d"
        raise Problem(f"this is code for {value}, not for RV32", text, hint)
    asm.unit.attributes[tag] = value


@directive(
    *(".extern", ".ident", ".version", ".addrsig", ".addrsig_sym", ".variant_cc", ".gnu_attribute"),
    *(".list", ".nolist", ".title", ".sbttl", ".psize", ".eject", ".func", ".endfunc", ".line"),
    *(".cg_profile", ".loc_mark_labels"),
)
def _ignore(asm: Assembler, operands: str) -> None:
    pass


@directive(".nop")
def _nops(asm: Assembler, operands: str) -> None:
    nop = asm.planner.plan("nop", "")
    assert isinstance(nop, bytes)
    size = max(asm.constant(operands), 1) if operands else 1
    asm.emit_fill(nop, size + -size % len(nop))
