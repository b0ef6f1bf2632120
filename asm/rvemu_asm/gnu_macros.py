"""Instructions as macros, so that a stock GNU assembler can take them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from rvemu_asm.encoding import Encoding, Field, Operand
from rvemu_asm.registers import FLOAT_REGISTERS, INTEGER_REGISTERS
from rvemu_asm.relocations import I_IMMEDIATE, S_IMMEDIATE

_PREFIX = ".Lrvemu"
_RD, _RS1, _RS2 = 0x1F << 7, 0x1F << 15, 0x1F << 20
_MEMORY_FORMATS: dict[tuple[int, ...], str] = {
    (_RD, I_IMMEDIATE.mask, _RS1): "i",
    (_RS2, S_IMMEDIATE.mask, _RS1): "s",
}


def gnu_macros(encodings: Iterable[Encoding], title: str, taken: Iterable[str] = ()) -> str:
    """`taken` are the mnemonics that GNU as has already, which a macro would hide."""
    tables: dict[str, Mapping[str, int]] = {"x": INTEGER_REGISTERS, "f": FLOAT_REGISTERS}
    seen, macros = set(taken), []
    for encoding in encodings:
        for name, word in encoding.spellings.items():
            if name in seen:
                macros.append(
                    f"\n# {encoding.syntax} has no macro: {name} has another meaning too."
                )
            else:
                seen.add(name)
                macros += _macro(name, encoding, word, tables)
    names = [
        "; ".join(f".set {_PREFIX}.{table}.{name}, {number}" for name, number in items[at : at + 3])
        for table, items in ((table, list(numbers.items())) for table, numbers in tables.items())
        for at in range(0, len(items), 3)
    ]
    return "\n".join([f"# {title}", "", *names, *macros, ""])


def _macro(
    name: str, encoding: Encoding, word: int, tables: dict[str, Mapping[str, int]]
) -> Iterator[str]:
    fields = encoding.fields
    yield f"\n# {name} {encoding.operands}".rstrip()
    memory_format = _MEMORY_FORMATS.get(tuple(field.mask for field in fields))
    if (
        memory_format
        and re.fullmatch(r"\w+, \w+\(\w+\)", encoding.operands)
        and not fields[1].shift
    ):
        yield f".macro {name} register:req, address:req"
        yield f"    .insn {memory_format} {word & 0x7F:#x}, {word >> 12 & 7}, \\register, \\address"
        yield ".endm"
        return
    if re.search(r"[^\w\s,]", encoding.operands):
        yield "# A macro cannot take that apart, so the operands have only commas between them."
    yield f".macro {name} {', '.join(map(_parameter, fields))}".rstrip()
    terms = [f"{word:#x}"]
    for field in fields:
        value = f"{_PREFIX}.{field.name}"
        if field.kind is Operand.TARGET:
            value = f"(\\{field.name} - .)"
        else:
            yield from (f"    {line}" for line in _evaluate(name, field, value, tables))
        stored = f"({value} - {field.bias})" if field.bias else value
        terms += [
            f"(({stored} >> {place + field.shift} & {mask}) << {at})"
            for at, place, mask in field.runs
        ]
    yield f"    {'.word' if encoding.size == 4 else '.half'} " + " | ".join(terms)
    yield ".endm"


def _refuse(condition: str, message: str) -> str:
    return f'{condition}; .error "{message}"; .endif'


def _parameter(field: Field) -> str:
    if field.default is None:
        return f"{field.name}:req"
    names = (name for name, number in field.names.items() if number == field.default)
    return f"{field.name}={next(names, field.default)}"


def _evaluate(
    mnemonic: str, field: Field, value: str, tables: dict[str, Mapping[str, int]]
) -> Iterator[str]:
    """Lines that set the symbol `value` from the operand, or refuse it."""
    given = f"\\{field.name}"
    if field.kind is Operand.NUMBER:
        for name, meaning in field.names.items():
            yield f".ifc {given},{name}; .set {value}, {meaning}; .else"
        yield f".set {value}, {given}" + "; .endif" * len(field.names)
        wrong = f"{value} < {field.low} || {value} > {field.high}"
        wrong += f" || ({value} - {field.bias}) % {1 << field.shift}" if field.shift else ""
        yield _refuse(f".if {wrong}", f"{mnemonic}: {field.name} must be {field.low}..{field.high}")
        return
    table = {Operand.INTEGER_REGISTER: "x", Operand.FLOAT_REGISTER: "f"}.get(field.kind)
    if table is None:
        table = next(
            (key for key, known in tables.items() if known == field.names), f"names{len(tables)}"
        )
        tables[table] = field.names
    symbol = f"{_PREFIX}.{table}.{given}"
    yield _refuse(f".ifndef {symbol}", f"{mnemonic}: {field.name} cannot be {given}")
    yield f".set {value}, {symbol}"
