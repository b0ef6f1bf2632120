"""DWARF 5 line tables: from a compiler's .loc rows, or else from the assembly's own lines."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from rvemu_asm.diagnostics import Origin
from rvemu_asm.line_table import file_path, locations_by_section, statement_rows
from rvemu_asm.objects import EXECUTE, Location, Section, Unit
from rvemu_asm.relocations import leb128
from rvemu_asm.tables import Table, start_of

_VERSION = 5
_LINE_BASE, _LINE_RANGE, _OPCODE_BASE = -5, 14, 13
_OPERAND_COUNTS = bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
_ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _SET_COLUMN, _NEGATE_STATEMENT = 2, 3, 4, 5, 6
_FLAG_OPCODES = {"basic_block": 7, "prologue_end": 10, "epilogue_begin": 11}
_SET_ADDRESS, _END_SEQUENCE = bytes([0, 5, 2]), bytes([0, 1, 1])
_PATH_AS_STRING, _FOLDER_AS_NUMBER = (1, 0x08), (2, 0x0F)
_ASSEMBLY_LANGUAGE = 0x8001
# A compile unit with no children: its lines, first address, length, name, folder, producer and
# language, each as an attribute and a form.
_ABBREVIATIONS = bytes.fromhex(
    "01 11 00  10 17  11 01  12 06  03 08  1b 08  25 08  13 05  00 00  00"
)

_Row: TypeAlias = tuple[int, int, int, Location | None]  # offset, file, line, and any more


def add_line_tables(unit: Unit) -> None:
    """A source that spells out a line table of its own keeps it."""
    sizes = {section.name: section.size for section in unit.sections}
    if sizes.get(".debug_line"):
        return
    if unit.files:
        _from_compiler(unit)
    elif not sizes.get(".debug_info"):
        _from_assembly(unit)


def _from_compiler(unit: Unit) -> None:
    first = min(unit.files)
    names = [file_path(unit, n if n in unit.files else first) for n in range(max(unit.files) + 1)]
    lines = Table(unit.section(".debug_line"))
    with lines.counted():
        _header(lines, unit.files.get(0, ("",))[0] or os.getcwd(), names)
        for section, rows in locations_by_section(unit).items():
            _sequence(lines, section, ((at, row.file, row.line, row) for at, row in rows))
    lines.close()


def _from_assembly(unit: Unit) -> None:
    code = [section for section in unit.sections if section.flags & EXECUTE and section.size]
    if not code:
        return
    lines, info, shapes = (Table(unit.section(f".debug_{n}")) for n in ("line", "info", "abbrev"))
    shapes_start = shapes.here()
    shapes.data += _ABBREVIATIONS
    for section in code:
        files = {unit.name: 1}
        rows = list(_assembly_rows(section, files))
        with info.counted():
            info.number(_VERSION, 2)
            info.data += bytes([1, 4])  # a full compile unit, with four-byte addresses
            info.pointer(shapes_start)
            info.unsigned(1)
            info.pointer(lines.here())
            info.pointer(start_of(section))
            info.number(section.size)
            for text in (unit.name, os.getcwd(), "rvemu"):
                info.string(text)
            info.number(_ASSEMBLY_LANGUAGE, 2)
        with lines.counted():
            _header(lines, os.getcwd(), [unit.name, *files])
            _sequence(lines, section, rows)
    for table in (lines, info, shapes):
        table.close()


def _assembly_rows(section: Section, files: dict[str, int]) -> Iterator[_Row]:
    """A macro call has a row just before its body's first, so that a breakpoint can name either."""
    seen: set[int] = set()
    for offset, origin in statement_rows(section):
        chain: list[Origin] = [origin]
        while (caller := chain[-1][1]) and id(caller) not in seen:
            seen.add(id(caller))
            chain.append(caller)
        for (_, site), _ in reversed(chain):
            yield (
                offset,
                files.get(site[0]) or files.setdefault(site[0], len(files) + 1),
                site[1],
                None,
            )


def _header(table: Table, folder: str, files: list[str]) -> None:
    table.number(_VERSION, 2)
    table.data += bytes([4, 0])  # the sizes of an address and of a segment selector
    with table.counted():
        table.data += bytes([1, 1, 1, _LINE_BASE & 0xFF, _LINE_RANGE, _OPCODE_BASE])
        table.data += _OPERAND_COUNTS
        table.unsigned(1, *_PATH_AS_STRING, 1)
        table.string(folder)
        table.unsigned(2, *_PATH_AS_STRING, *_FOLDER_AS_NUMBER, len(files))
        for name in files:
            table.string(name)
            table.unsigned(0)


def _sequence(table: Table, section: Section, rows: Iterable[_Row]) -> None:
    data = table.data
    data += _SET_ADDRESS
    table.pointer(start_of(section))
    at, current_file, current_line, column, is_statement = 0, 1, 1, 0, True
    for offset, file, line, more in rows:
        if file != current_file:
            table.unsigned(_SET_FILE, current_file := file)
        if more:
            if more.column != column:
                table.unsigned(_SET_COLUMN, column := more.column)
            if more.is_statement != is_statement:
                data.append(_NEGATE_STATEMENT)
                is_statement = more.is_statement
            if more.discriminator:
                number = leb128(more.discriminator)
                data += bytes([0, 1 + len(number), 4]) + number
            data += bytes(_FLAG_OPCODES[flag] for flag in more.flags)
        lines, step = line - current_line, offset - at
        if not _LINE_BASE <= lines < _LINE_BASE + _LINE_RANGE:
            data += bytes([_ADVANCE_LINE]) + leb128(lines, signed=True)
            lines = 0
        if step > 16:
            table.unsigned(_ADVANCE_PC, step)
            step = 0
        data.append(_OPCODE_BASE + lines - _LINE_BASE + _LINE_RANGE * step)
        at, current_line = offset, line
    table.unsigned(_ADVANCE_PC, section.size - at)
    data += _END_SEQUENCE
