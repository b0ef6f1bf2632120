"""Which of the units' sections and global symbols stand, before any has an address."""

from collections.abc import Sequence

from rvemu_asm.diagnostics import Problem, Report
from rvemu_asm.link.placement import align
from rvemu_asm.objects import (
    ALLOC,
    GLOBAL,
    LOCAL,
    NOBITS,
    OBJECT,
    WEAK,
    WRITE,
    Fragment,
    Section,
    Symbol,
    Unit,
    label_at,
)


def kept_sections(units: Sequence[Unit]) -> list[Section]:
    """Of the copies of a COMDAT group, only the first is kept."""
    owners: dict[str, Unit] = {}
    return [
        section
        for unit in units
        for section in unit.sections
        if not section.comdat or owners.setdefault(section.group, unit) is unit
    ]


def collect_globals(units: Sequence[Unit], kept: set[Section], report: Report) -> dict[str, Symbol]:
    found: dict[str, Symbol] = {}
    for unit in units:
        for name, symbol in unit.symbols.items():
            dropped = symbol.fragment and symbol.fragment.section not in kept
            if symbol.binding == LOCAL or not symbol.defined or dropped:
                continue
            known = found.setdefault(name, symbol)
            if known is symbol or symbol.binding == WEAK:
                continue
            if known.binding == WEAK:
                found[name] = symbol
            elif symbol.origin and (symbol.value is None or symbol.value != known.value):
                problem = Problem(f"{name} is already defined", name, see=known.origin)
                report.error(problem, symbol.origin)
    return found


def make_commons(units: Sequence[Unit], found: dict[str, Symbol]) -> Section:
    """Room for the common symbols, which are added to `found`."""
    section = Section("COMMON", ALLOC | WRITE, NOBITS)
    wanted: dict[str, tuple[int, int]] = {}
    for unit in units:
        for name, symbol in unit.symbols.items():
            if symbol.common_alignment and isinstance(symbol.size, int):
                size, alignment = wanted.get(name, (0, 1))
                wanted[name] = max(size, symbol.size), max(alignment, symbol.common_alignment)
    for name, (size, alignment) in wanted.items():
        if name not in found or found[name].binding == WEAK:
            symbol = label_at(Fragment(section, section, 0), align(section.size, alignment))
            symbol.name, symbol.size, symbol.binding, symbol.kind = name, size, GLOBAL, OBJECT
            section.size = symbol.offset + size
            section.alignment = max(section.alignment, alignment)
            found[name] = symbol
    return section
