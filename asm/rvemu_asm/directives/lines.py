"""The source lines that a compiler gives: .file and .loc."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rvemu_asm.diagnostics import Problem
from rvemu_asm.directives import directive
from rvemu_asm.objects import Location
from rvemu_asm.source import STRING, string_text, symbol_name

if TYPE_CHECKING:
    from rvemu_asm.assembler import Assembler

_FLAGS = ("basic_block", "prologue_end", "epilogue_begin")
_SETTINGS = ("is_stmt", "isa", "discriminator", "view")


@directive(".file")
def _file(asm: Assembler, operands: str) -> None:
    found = re.match(rf"(\d{{0,6}})\s*({STRING})\s*({STRING})?", operands)
    if not found:
        raise Problem('expected .file [NUMBER] ["FOLDER"] "NAME"', operands)
    number, first, second = found.groups()
    if number:
        folder = string_text(first) if second else ""
        asm.unit.files[int(number)] = folder, string_text(second or first)


@directive(".loc")
def _location(asm: Assembler, operands: str) -> None:
    words = operands.split()
    numbers = []
    while words and words[0] not in _FLAGS + _SETTINGS:
        numbers.append(asm.constant(words.pop(0)))
    if not 2 <= len(numbers) <= 3 or not all(0 <= number < 1 << 32 for number in numbers):
        raise Problem("expected .loc FILE LINE [COLUMN], then options", operands)
    file, line, column = (*numbers, 0)[:3]
    if file not in asm.unit.files:
        raise Problem(f"no .file has the number {file}", operands)
    rows = asm.unit.locations
    row = Location(asm.here(), file, line, column, rows[-1].is_statement if rows else True)
    while words:
        word = words.pop(0)
        if word in _FLAGS:
            row = row._replace(flags=(*row.flags, word))
        elif word not in _SETTINGS or not words:
            raise Problem(f"unexpected {word} in .loc", word)
        elif word == "view":
            _number_view(asm, words.pop(0))
        elif word == "is_stmt":
            row = row._replace(is_statement=bool(asm.constant(words.pop(0))))
        elif (value := asm.constant(words.pop(0))) and word == "discriminator":
            row = row._replace(discriminator=value)
    rows.append(row)


def _number_view(asm: Assembler, name: str) -> None:
    """A view counts the rows before this one at the same address."""
    if name in ("0", "-0"):
        return
    view = 0
    place = asm.fragment, len(asm.fragment.data)
    for row in reversed(asm.unit.locations[-1000:]):
        if (row.label.fragment, row.label.offset) != place:
            break
        view += 1
    asm.redefine(symbol_name(name)).value = view
