"""The directives, one module to a family. A module is loaded when a source first needs it."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias

from rvemu_asm.diagnostics import Problem, did_you_mean
from rvemu_asm.source import split_operands

if TYPE_CHECKING:
    from rvemu_asm.assembler import Assembler

Directive: TypeAlias = "Callable[[Assembler, str], None]"

DIRECTIVES: dict[str, Directive] = {}
_FAMILIES = ("sections", "symbols", "control", "data", "target", "floats", "insn", "lines", "cfi")

# What other assemblers call things, and directives of GNU as that mean nothing here.
_OTHER_SPELLINGS = {
    ".asciiz": ".asciz",
    ".db": ".byte",
    ".dw": ".half",
    ".dd": ".word",
    ".endmacro": ".endm",
    ".endrept": ".endr",
    ".elif": ".elseif",
    ".define": ".equ",
    ".req": "#define in a .S file",
}
_UNSUPPORTED = (
    ".mri .stabs .stabn .stabd .struct .offset .symver .vtable_entry .vtable_inherit .linkonce "
    ".reloc .bundle_align_mode .bundle_lock .bundle_unlock .def .endef .dim .scl .tag .val"
)


def directive(*names: str) -> Callable[[Directive], Directive]:
    def register(handler: Directive) -> Directive:
        DIRECTIVES.update(dict.fromkeys(names, handler))
        return handler

    return register


def find_directive(name: str) -> Directive:
    for family in _FAMILIES:
        if name in DIRECTIVES:
            break
        import_module(f"{__name__}.{family}")
    if name in DIRECTIVES:
        return DIRECTIVES[name]
    if name in _UNSUPPORTED.split():
        raise Problem(f"the GNU directive {name} is not supported", name)
    other = _OTHER_SPELLINGS.get(name)
    hint = f"use {other}" if other else did_you_mean(name, DIRECTIVES)
    raise Problem(f"there is no directive called {name}", name, hint)


def take(operands: str, least: int, most: int | None = None) -> list[str]:
    """The operands, with an empty string for each that is left out."""
    most = least if most is None else most
    parts = split_operands(operands)
    if not least <= len(parts) <= most:
        wanted = f"{least} to {most}" if least < most else str(least or "no")
        raise Problem(f"expected {wanted} operand{'s' * (most != 1)}, not {len(parts)}", operands)
    return parts + [""] * (most - len(parts))
