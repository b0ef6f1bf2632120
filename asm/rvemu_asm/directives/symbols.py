"""Defining symbols and giving them attributes."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from rvemu_asm.diagnostics import Problem
from rvemu_asm.directives import DIRECTIVES, Directive, directive, find_directive, take
from rvemu_asm.expressions import Tree, parse
from rvemu_asm.layout import Padding
from rvemu_asm.objects import FUNCTION, GLOBAL, LOCAL, NO_TYPE, OBJECT, THREAD_LOCAL, WEAK, Address
from rvemu_asm.source import split_operands, symbol_name

if TYPE_CHECKING:
    from rvemu_asm.assembler import Assembler

_TYPES = {
    **dict.fromkeys(("function", "func", "gnu_indirect_function"), FUNCTION),
    **dict.fromkeys(("object", "common", "gnu_unique_object"), OBJECT),
    **dict.fromkeys(("tls_object", "tls"), THREAD_LOCAL),
    "notype": NO_TYPE,
}


@lru_cache(maxsize=1 << 14)
def _assignment(operands: str) -> tuple[str, Tree]:
    name, text = take(operands, 2)
    return symbol_name(name), parse(text)


@directive(".set", ".equ")
def _set(asm: Assembler, operands: str) -> None:
    name, tree = _assignment(operands)
    if name == ".":
        find_directive(".org")(asm, take(operands, 2)[1])
    else:
        value = asm.evaluate(tree)
        asm.redefine(name).value = value


def _first_definition(asm: Assembler, name: str) -> None:
    if asm.is_defined(name):
        raise Problem(f"{name} is already defined", name, see=asm.symbols[name].origin)


@directive(".equiv")
def _set_once(asm: Assembler, operands: str) -> None:
    _first_definition(asm, _assignment(operands)[0])
    _set(asm, operands)


@directive(".eqv")
def _formula(asm: Assembler, operands: str) -> None:
    name, tree = _assignment(operands)
    _first_definition(asm, name)
    symbol = asm.redefine(name)
    if isinstance(tree, int):
        symbol.value = tree
    else:
        symbol.formula = tree


@directive(".weakref")
def _weak_reference(asm: Assembler, operands: str) -> None:
    alias, name = map(symbol_name, take(operands, 2))
    if name not in asm.symbols:
        asm.symbol(name).binding = WEAK
    asm.redefine(alias).value = Address(asm.symbol(name))


def _names(operands: str) -> list[str]:
    return [symbol_name(name) for name in split_operands(operands.removesuffix(",")) or [""]]


def _bind(binding: int) -> Directive:
    def bind(asm: Assembler, operands: str) -> None:
        for symbol in map(asm.symbol, _names(operands)):
            if not (symbol.binding == WEAK and binding == GLOBAL):
                symbol.binding, symbol.declared_local = binding, binding == LOCAL

    return bind


def _visibility(level: int) -> Directive:
    def restrict(asm: Assembler, operands: str) -> None:
        for name in _names(operands):
            asm.symbol(name).visibility = level

    return restrict


DIRECTIVES.update(
    {
        ".globl": _bind(GLOBAL),
        ".global": _bind(GLOBAL),
        ".weak": _bind(WEAK),
        ".local": _bind(LOCAL),
        ".internal": _visibility(1),
        ".hidden": _visibility(2),
        ".protected": _visibility(3),
    }
)


@directive(".type")
def _type(asm: Assembler, operands: str) -> None:
    name, text = take(operands if "," in operands else ",".join(operands.split()), 2)
    word = text.strip('@%"').lower().removeprefix("stt_")
    if word not in _TYPES:
        raise Problem(f"{text} is not a symbol type", text, "the usual ones are @function, @object")
    symbol = asm.symbol(symbol_name(name))
    symbol.kind = _TYPES[word]
    if word == "gnu_unique_object":  # in a static link that is what weak means
        symbol.binding = WEAK


@directive(".size")
def _size(asm: Assembler, operands: str) -> None:
    name, tree = _assignment(operands)
    asm.symbol(name).size = asm.evaluate(tree)


def _common(asm: Assembler, operands: str, local: bool) -> None:
    name, size_text, alignment_text = take(operands, 2, 3)
    symbol, size = asm.symbol(symbol_name(name)), asm.constant(size_text)
    local = local or symbol.declared_local
    if not 0 <= size < 1 << 32:
        raise Problem(f"{size} is not a size", size_text)
    alignment = asm.constant(alignment_text) if alignment_text else 0
    if not 0 <= alignment < 1 << 32 or alignment & alignment - 1:
        raise Problem(f"an alignment must be a power of two, not {alignment}", alignment_text)
    if local:
        if not alignment and not symbol.declared_local:
            alignment = min(1 << max(size.bit_length() - 1, 0), 8)
        _allocate(asm, symbol.name, size, alignment or 1)
    elif not symbol.common_alignment:
        _first_definition(asm, symbol.name)
        symbol.binding, symbol.origin = GLOBAL, asm.origin
        symbol.common_alignment = alignment or min(1 << max(size - 1, 0).bit_length(), 16)
    symbol = asm.symbol(symbol.name)
    symbol.kind, symbol.size = OBJECT, size


def _allocate(asm: Assembler, name: str, size: int, alignment: int) -> None:
    """Local common symbols come after the rest of .bss, as in GNU as."""
    place, previous = asm.place, asm.previous
    asm.switch(bss := asm.sections[".bss", "", ""], 1)
    try:
        bss.alignment = max(bss.alignment, alignment)
        asm.end_fragment(Padding(alignment, b"\0"))
        asm.define_label(name)
        asm.emit_fill(b"\0", size)
    finally:
        asm.switch(*place)
        asm.previous = previous


DIRECTIVES[".comm"] = DIRECTIVES[".common"] = lambda asm, text: _common(asm, text, local=False)
DIRECTIVES[".lcomm"] = lambda asm, text: _common(asm, text, local=True)
