"""Directives that decide what is read next: conditions, macros, repeats and includes."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from itertools import chain, repeat
from typing import TYPE_CHECKING

from rvemu_asm.diagnostics import Fatal, Problem, Statement
from rvemu_asm.directives import DIRECTIVES, Directive, directive, take
from rvemu_asm.errors import InputError
from rvemu_asm.macros import Body, Macro, arguments, squeeze
from rvemu_asm.source import (
    NAME_CHARACTER,
    find_file,
    numbered,
    read_text,
    split_operands,
    statements,
    string_bytes,
    string_text,
    symbol_name,
)

if TYPE_CHECKING:
    from rvemu_asm.assembler import Assembler

    Test = Callable[[Assembler, str], bool]

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
_REPEATS = (".rept", ".rep", ".irp", ".irpc", ".irep", ".irepc")


def _against_zero(compare: Callable[[int, int], bool]) -> Test:
    return lambda asm, text: compare(asm.constant(text), 0)


def _same_text(_: Assembler, operands: str) -> bool:
    first, comma, second = squeeze(operands).partition(",")
    if not comma:
        raise Problem("expected two texts with a comma between them", operands)
    return first == second


def _same_strings(_: Assembler, operands: str) -> bool:
    first, second = take(operands, 2)
    return string_bytes(first) == string_bytes(second)


def _defined(asm: Assembler, operands: str) -> bool:
    return asm.is_defined(symbol_name(operands))


def _opposite(test: Test) -> Test:
    return lambda asm, text: not test(asm, text)


_TESTS: dict[str, Test] = {
    ".if": _against_zero(operator.ne),
    **{f".if{name}": _against_zero(getattr(operator, name)) for name in _RELATIONS},
    ".ifdef": _defined,
    ".ifndef": _opposite(_defined),
    ".ifnotdef": _opposite(_defined),
    ".ifb": lambda _, text: not text,
    ".ifnb": lambda _, text: bool(text),
    ".ifc": _same_text,
    ".ifnc": _opposite(_same_text),
    ".ifeqs": _same_strings,
    ".ifnes": _opposite(_same_strings),
}


def _conditional(test: Test) -> Directive:
    def begin(asm: Assembler, operands: str) -> None:
        asm.frames[-1].conditions.append((asm.origin, False))
        try:
            holds = test(asm, operands)
        except Problem:
            _skip(asm, seeking=False)
            raise
        if not holds:
            _skip(asm, seeking=True)

    return begin


DIRECTIVES.update({name: _conditional(test) for name, test in _TESTS.items()})


def _skip(asm: Assembler, seeking: bool) -> None:
    """Pass over statements up to the .endif or, if seeking, to the first arm that holds."""
    frame = asm.frames[-1]
    depth = 0
    for statement in frame.statements:
        _, name, operands = asm.head(statement[0])
        if name in _TESTS:
            depth += 1
        elif name in (".endif", ".endc"):
            if not depth:
                frame.conditions.pop()
                return
            depth -= 1
        elif not depth and name in (".else", ".elseif"):
            try:
                _begin_arm(asm, name)
                if seeking and (name == ".else" or asm.constant(operands)):
                    return
            except Problem as problem:
                asm.report.error(problem, (statement, frame.caller))
                seeking = False


def _begin_arm(asm: Assembler, name: str) -> None:
    conditions = asm.frames[-1].conditions
    if not conditions:
        raise Problem(f"this {name} has no .if")
    opened, had_else = conditions[-1]
    if had_else:
        raise Problem(f"this {name} follows the .else of the .if", see=opened)
    conditions[-1] = opened, name == ".else"


def _later_arm(name: str) -> Directive:
    def end_taken_arm(asm: Assembler, _: str) -> None:
        _begin_arm(asm, name)
        _skip(asm, seeking=False)

    return end_taken_arm


DIRECTIVES.update({name: _later_arm(name) for name in (".else", ".elseif")})


@directive(".endif", ".endc")
def _end_if(asm: Assembler, _: str) -> None:
    if not asm.frames[-1].conditions:
        raise Problem("this .endif has no .if")
    asm.frames[-1].conditions.pop()


def _block(asm: Assembler, openers: tuple[str, ...], closer: str) -> list[Statement]:
    """The statements up to the matching closer."""
    body: list[Statement] = []
    depth = 0
    for statement in asm.frames[-1].statements:
        labels, name, _ = asm.head(statement[0])
        if name == closer:
            if not depth:
                return body + [(f'"{label}":', statement[1]) for label in labels]
            depth -= 1
        elif name in openers:
            depth += 1
        body.append(statement)
    raise Problem(f"this {asm.head(asm.origin[0][0])[1]} has no {closer}")


@directive(".macro")
def _macro(asm: Assembler, operands: str) -> None:
    macro = Macro(operands, _block(asm, (".macro",), ".endm"), asm.origin)
    known = asm.macros.setdefault(macro.name.lower(), macro)
    if known is not macro:
        hint = "remove the old one with .purgem"
        raise Problem(f"macro {macro.name} is already defined", macro.name, hint, known.origin)


@directive(".purgem")
def _purge(asm: Assembler, operands: str) -> None:
    for name in split_operands(operands):
        if asm.macros.pop(name.lower(), None) is None:
            asm.warn(Problem(f"there is no macro called {name}", name))


@directive(".exitm")
def _exit_macro(asm: Assembler, _: str) -> None:
    if len(asm.frames) == 1:
        raise Problem("this .exitm is not in a macro")
    asm.frames.pop()  # as in GNU as, inside a repeat it leaves only the repeat


@directive(".endm")
def _stray_end_macro(asm: Assembler, _: str) -> None:
    raise Problem("this .endm has no .macro")


@directive(".endr")
def _stray_end_repeat(asm: Assembler, _: str) -> None:
    raise Problem("this .endr has no .rept, .irp or .irpc")


@directive(".altmacro")
def _alternate(asm: Assembler, _: str) -> None:
    asm.alternate = True


@directive(".noaltmacro")
def _no_alternate(asm: Assembler, _: str) -> None:
    asm.alternate = False


@directive(".rept", ".rep")
def _repeat(asm: Assembler, operands: str) -> None:
    body = _block(asm, _REPEATS, ".endr")
    count = asm.constant(operands)
    if count < 0:
        raise Problem(f"cannot repeat {count} times", operands)
    if body and count:
        asm.enter(chain.from_iterable(repeat(body, count)), len(body) * count)


def _for_each(asm: Assembler, operands: str, split: Callable[[str], list[str]]) -> None:
    block = _block(asm, _REPEATS, ".endr")
    header = re.match(rf"({NAME_CHARACTER}+)\s*,?\s*", operands)
    if not header:
        raise Problem("expected a parameter's name, then its values", operands)
    values = split(operands[header.end() :]) or [""]
    body = Body(block, [header[1]], asm.alternate)
    asm.spend(len(block) * len(values))
    asm.enter([s for n, value in enumerate(values) for s in asm.expand(body, [value], n)], 0)


@directive(".irp", ".irep")
def _for_each_value(asm: Assembler, operands: str) -> None:
    _for_each(asm, operands, lambda text: arguments(text, asm.constant if asm.alternate else None))


@directive(".irpc", ".irepc")
def _for_each_character(asm: Assembler, operands: str) -> None:
    def characters(text: str) -> list[str]:
        pieces = enumerate(text.split('"'))
        return [c for index, piece in pieces for c in piece if index % 2 or not c.isspace()]

    _for_each(asm, operands, characters)


@directive(".include")
def _include(asm: Assembler, operands: str) -> None:
    path = find_file(string_text(operands), asm.origin[0][1][0], asm.include)
    if path not in asm.included:
        try:
            asm.included[path] = statements(numbered(path, read_text(path)), asm.report)
        except InputError as error:
            raise Fatal(f"{path}: {error.message}", operands) from None
    asm.enter(asm.included[path], len(asm.included[path]))


@directive(".end")
def _end(asm: Assembler, _: str) -> None:
    asm.frames.clear()


@directive(".error", ".err")
def _error(_: Assembler, operands: str) -> None:
    raise Problem(string_text(operands) if operands else "the source asks for an error here")


@directive(".abort")
def _abort(asm: Assembler, _: str) -> None:
    raise Fatal("the source asks to stop here")


@directive(".warning", ".print")
def _warning(asm: Assembler, operands: str) -> None:
    asm.warn(Problem(string_text(operands) if operands else "the source asks for a warning here"))


@directive(".fail")
def _fail(asm: Assembler, operands: str) -> None:
    number = asm.constant(operands)
    if number < 500:
        raise Problem(f".fail {number}")
    asm.warn(Problem(f".fail {number}"))
