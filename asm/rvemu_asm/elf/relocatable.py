"""Writing one unit as an ELF object file, for GNU ld or lld to link."""

from contextlib import suppress
from typing import NamedTuple

from rvemu_asm.diagnostics import Problem, Report
from rvemu_asm.elf import records
from rvemu_asm.elf.container import Container, Part
from rvemu_asm.objects import (
    GLOBAL,
    GROUP,
    LOCAL,
    NO_TYPE,
    THREAD_LOCAL,
    TLS,
    Address,
    Fixup,
    Pending,
    Section,
    Symbol,
    Unit,
    Value,
)
from rvemu_asm.relocations import B_TARGET, J_TARGET, OPERATORS, S_IMMEDIATE, signed32
from rvemu_asm.values import settle

# Relocation types, from the RISC-V ELF psABI. A lower part in a store has the next number.
_BY_OPERATOR = {
    **{"dtprel": 8, "call": 19, "got_pcrel_hi": 20, "tls_ie_pcrel_hi": 21, "tls_gd_pcrel_hi": 22},
    **{"pcrel_hi": 23, "pcrel_lo": 24, "hi": 26, "lo": 27, "tprel_hi": 29, "tprel_lo": 30},
}
_BY_TARGET_FIELD = {B_TARGET.mask: 16, J_TARGET.mask: 17, 0x1C7C: 44, 0x1FFC: 45}
_STORE_BY_SIZE = {1: 54, 2: 55, 4: 1, 8: 2}
_ADD_BY_SIZE = {1: 33, 2: 34, 4: 35, 8: 36}
_SUBTRACT_BY_SIZE = {1: 37, 2: 38, 4: 39, 8: 40}
_RELATIVE_WORD = 57
_COMDAT = 1


class _Relocation(NamedTuple):
    offset: int
    kind: int
    symbol: Symbol | None
    addend: int


def write_relocatable(unit: Unit, abi: str, report: Report) -> bytes:
    relocations: dict[Section, list[_Relocation]] = {section: [] for section in unit.sections}
    for section in unit.sections:
        for fixup in sorted(section.fixups, key=lambda fixup: fixup.place):
            try:
                relocations[section] += _relocations(fixup)
            except Problem as problem:
                report.error(problem, fixup.origin)
    report.check()

    file = Container(unit.name, [unit], abi)
    groups = {
        name: file.add(Part(".group", records.SECTION_GROUP, alignment=4))
        for name in dict.fromkeys(section.group for section in unit.sections if section.group)
    }
    parts = {section: file.add(_part(section)) for section in unit.sections}
    indices, signatures = _add_symbols(file, unit, parts, groups, relocations)
    members: dict[str, list[int]] = {}
    for section, part in parts.items():
        inside = members.setdefault(section.group, [_COMDAT * section.comdat])
        inside.append(part.index)
        if section.linked_to and section.linked_to.fragment:
            part.link = parts[section.linked_to.fragment.section].index
        if relocations[section]:
            inside.append(file.add(_relocation_part(part, relocations[section], indices)).index)
    for name, group in groups.items():
        group.holding(b"".join(word.to_bytes(4, "little") for word in members[name]), 4)
        group.info = signatures[name]
    return file.finish(records.RELOCATABLE)


def _part(section: Section) -> Part:
    part = Part(section.name, section.kind, section.flags, section.alignment)
    part.chunks, part.size, part.entry_size = section.chunks, section.size, section.entry_size
    return part


def _relocation_part(target: Part, found: list[_Relocation], indices: dict[Symbol, int]) -> Part:
    part = Part(
        ".rela" + target.name, records.RELOCATIONS, records.INFO_LINK | target.flags & GROUP, 4
    )
    part.info = target.index
    entries = (
        dict(
            offset=offset,
            info=(indices[symbol] if symbol else 0) << 8 | kind,
            addend=signed32(addend),
        )
        for offset, kind, symbol, addend in found
    )
    return part.holding(
        b"".join(map(records.Relocation.build, entries)), records.Relocation.sizeof()
    )


def _terms(value: Value, sign: int, symbols: dict[int, list[Symbol]]) -> int:
    """Sort a sum's symbols by their signs, and give its constant."""
    if isinstance(value, Address):
        symbols[sign].append(value.symbol)
        return sign * value.addend
    if isinstance(value, Pending):
        if value.operator not in ("+", "-"):
            raise Problem(f"an object file cannot hold {value.operator} of an address")
        other = sign if value.operator == "+" else -sign
        return _terms(value.left, sign, symbols) + _terms(value.right, other, symbols)
    return sign * value


def _relocations(fixup: Fixup) -> list[_Relocation]:
    symbols: dict[int, list[Symbol]] = {1: [], -1: []}
    addend, place, field = _terms(fixup.value, 1, symbols), fixup.place, fixup.field
    added, subtracted = symbols[1], symbols[-1]
    for symbol in added + subtracted:
        if symbol.temporary and not symbol.defined:
            raise Problem(f"{symbol.name} is not defined", symbol.name)
    first = added[0] if added else None
    if len(added) <= 1 and not subtracted:
        if fixup.operator:
            kind = _BY_OPERATOR[fixup.operator] + bool(field and field.mask == S_IMMEDIATE.mask)
            if fixup.operator == "dtprel" or OPERATORS[fixup.operator].thread_local:
                for symbol in added:
                    symbol.kind = THREAD_LOCAL
        elif field:
            if field.mask not in _BY_TARGET_FIELD or field.bias or not field.signed:
                raise Problem("in an object file, this label must be in the same section")
            kind = _BY_TARGET_FIELD[field.mask]
        else:
            kind = _STORE_BY_SIZE[fixup.size]
        return [_Relocation(place, kind, first, addend)]
    if field or fixup.operator:
        raise Problem("in an object file, an operand can refer to only one symbol")
    base = subtracted[0] if len(added) == len(subtracted) == 1 and fixup.size == 4 else None
    if base and base.fragment and base.fragment.section is fixup.fragment.section:
        behind = place - base.fragment.start - base.offset
        return [_Relocation(place, _RELATIVE_WORD, first, addend + behind)]
    return [
        _Relocation(place, _ADD_BY_SIZE[fixup.size], first, addend),
        *(_Relocation(place, _ADD_BY_SIZE[fixup.size], symbol, 0) for symbol in added[1:]),
        *(_Relocation(place, _SUBTRACT_BY_SIZE[fixup.size], symbol, 0) for symbol in subtracted),
    ]


def _add_symbols(
    file: Container,
    unit: Unit,
    parts: dict[Section, Part],
    groups: dict[str, Part],
    relocations: dict[Section, list[_Relocation]],
) -> tuple[dict[Symbol, int], dict[str, int]]:
    """Gives the index of each symbol, and of each group's signature."""
    used = dict.fromkeys(r.symbol for found in relocations.values() for r in found if r.symbol)
    named = (s for s in unit.symbols.values() if not s.temporary and (s.defined or s.binding))
    places = {symbol: _place(symbol, parts) for symbol in (*named, *used)}
    bindings = {s: s.binding or (LOCAL if s.defined else GLOBAL) for s, at in places.items() if at}
    file.add_symbol(
        unit.name.rpartition("/")[2], 0, 0, LOCAL, records.FILE_SYMBOL, records.ABSOLUTE
    )
    signatures = {
        name: file.add_symbol(name, 0, 0, LOCAL, NO_TYPE, part.index)
        for name, part in groups.items()
        if unit.symbols.get(name) not in bindings
    }
    indices: dict[Symbol, int] = dict.fromkeys(used, 0)
    for symbol in sorted(bindings, key=lambda symbol: bindings[symbol] != LOCAL):
        index, value = places[symbol] or (0, 0)
        size, kind = 0, symbol.kind
        with suppress(Problem):
            size = known if isinstance(known := settle(symbol.size), int) else 0
        if symbol.fragment and symbol.fragment.section.flags & TLS:
            kind = THREAD_LOCAL
        name = ".L0 " if symbol.temporary and symbol.name[:2] != ".L" else symbol.name
        indices[symbol] = file.add_symbol(
            name, value, size, bindings[symbol], kind, index, symbol.visibility
        )
    return indices, {name: signatures.get(name) or indices[unit.symbols[name]] for name in groups}


def _place(symbol: Symbol, parts: dict[Section, Part]) -> tuple[int, int] | None:
    """A symbol's section index and value, unless ELF has no way to say them."""
    if symbol.common_alignment:
        return records.COMMON, symbol.common_alignment
    if not symbol.defined:
        return records.UNDEFINED, 0
    value: Value = Address(symbol)
    with suppress(Problem):
        value = value if symbol.value is None else settle(symbol.value)
    if isinstance(value, int):
        return records.ABSOLUTE, value
    if isinstance(value, Address) and (fragment := value.symbol.fragment):
        return parts[fragment.section].index, fragment.start + value.symbol.offset + value.addend
    return None
