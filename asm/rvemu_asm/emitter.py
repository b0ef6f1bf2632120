"""The state that statements act on: the current place in the output, and the symbols."""

from rvemu_asm import limits
from rvemu_asm.diagnostics import Fatal, Origin, Problem, Report, did_you_mean, whole_file
from rvemu_asm.encoding import Field
from rvemu_asm.expressions import OPERATIONS, Tree, parse, wrap
from rvemu_asm.layout import Branch, Zeros, repeated
from rvemu_asm.objects import (
    ALLOC,
    EXECUTE,
    NOBITS,
    WEAK,
    WRITE,
    Address,
    Fixup,
    Fragment,
    Section,
    Symbol,
    Tail,
    Unit,
    Value,
    label_at,
)
from rvemu_asm.values import combine, flatten_equates, settle, symbols_in

_SHORTEST_UNSTORED = 4096  # zeros
Place = tuple[Section, int]  # with a subsection


class Emitter:
    def __init__(self, name: str, report: Report) -> None:
        self.unit, self.report = Unit(name), report
        self.symbols = self.unit.symbols
        self.origin: Origin = whole_file(name)
        text = self.unit.section(".text", ALLOC | EXECUTE)
        text.alignment = 4
        self.unit.section(".data", ALLOC | WRITE)
        self.unit.section(".bss", ALLOC | WRITE).kind = NOBITS
        self.sections = {(section.name, "", ""): section for section in self.unit.sections}
        self.section, self.subsection, self.fragment = text, 0, text.last_fragment()
        self.previous: Place | None = None
        self.section_stack: list[tuple[Place, Place | None]] = []
        self._stored = 0
        self._superseded: list[Symbol] = []

    def warn(self, problem: Problem) -> None:
        self.report.warning(problem, self.origin)

    # Output

    @property
    def place(self) -> Place:
        return self.section, self.subsection

    def switch(self, section: Section, subsection: int = 0) -> None:
        self.previous = self.place
        self.section, self.subsection = section, subsection
        self.fragment = section.last_fragment(subsection)

    def here(self, addend: int = 0) -> Symbol:
        return label_at(self.fragment, len(self.fragment.data) + addend)

    def emit(self, data: bytes) -> None:
        if self.section.kind == NOBITS and any(data):
            raise self._only_zeros()
        fragment, rows = self.fragment, self.fragment.lines
        if not rows or rows[-1][1] is not self.origin:
            rows.append((len(fragment.data), self.origin))
        fragment.data += data

    def emit_fill(self, pattern: bytes, size: int) -> None:
        if size >= _SHORTEST_UNSTORED and not any(pattern):
            self.end_fragment(Zeros(size))
        elif size:
            self.reserve(size)
            self.emit(repeated(pattern, size))

    def reserve(self, size: int) -> None:
        """Count bytes that a short statement is about to store."""
        self._stored += size
        if self._stored > limits.STORED_BYTES:
            raise Fatal(f"the data passes the limit of {limits.STORED_BYTES >> 20} MiB")

    def defer(self, size: int, field: Field | None, operator: str, value: Value) -> None:
        """The next bytes to be emitted are to get this value when it is known."""
        fragment = self.fragment
        if field and self.section.kind == NOBITS:
            raise self._only_zeros()
        fixup = Fixup(fragment, len(fragment.data), size, field, operator, value, self.origin)
        self.section.fixups.append(fixup)

    def end_fragment(self, tail: Tail) -> None:
        last = self.fragment
        if self.section.kind == NOBITS and isinstance(tail, Branch):
            raise self._only_zeros()
        last.lines.append((len(last.data), self.origin))
        last.tail, tail.origin = tail, self.origin
        if isinstance(tail, Zeros):
            self.fragment = Fragment(
                self.section, last.run, last.start + len(last.data) + tail.size
            )
        else:
            self.fragment = Fragment(self.section, tail, 0)
        self.section.subsections[self.subsection].append(self.fragment)

    def _only_zeros(self) -> Problem:
        hint = "put values in .data and instructions in .text"
        return Problem(f"section {self.section.name} can hold only zeros", hint=hint)

    # Symbols

    def symbol(self, name: str) -> Symbol:
        symbol = self.symbols.get(name)
        if symbol is None:
            symbol = self.symbols[name] = Symbol(name)
        return symbol

    def is_defined(self, name: str) -> bool:
        symbol = self.symbols.get(name)
        return symbol is not None and (symbol.defined or symbol.common_alignment > 0)

    def redefine(self, name: str) -> Symbol:
        """The symbol to give a new value. Uses that came before its first value keep that one."""
        symbol = self.symbol(name)
        if symbol.fragment or symbol.common_alignment:
            hint = "in a macro, use a numeric label or \\@" if self.origin[1] else ""
            raise Problem(f"{name} is already defined", name, hint, symbol.origin)
        if symbol.held and symbol.defined:
            self._superseded.append(old := symbol)
            symbol = self.symbols[name] = Symbol(name)
            symbol.binding, symbol.kind, symbol.visibility = old.binding, old.kind, old.visibility
        symbol.value = symbol.formula = None
        symbol.origin = self.origin
        return symbol

    def define_label(self, name: str) -> None:
        if name.isdecimal():
            name = name.lstrip("0") or "0"
            symbol = self.symbols.pop(name + "f", None) or Symbol(name + "b")
            self.symbols[name + "b"] = symbol
        elif not name or "0" <= name[0] <= "9" or name == ".":
            raise Problem(f"{name or 'nothing'} cannot be a label", name)
        else:
            symbol = self.redefine(name)
        symbol.fragment, symbol.offset = self.fragment, len(self.fragment.data)

    def predefine(self, name: str, text: str) -> None:
        """A definition from the command line. One that is no expression is only for .ifdef."""
        symbol = self.symbol(name)
        try:
            tree = parse(text)
        except Problem:
            tree = text or 1
        if isinstance(tree, int):
            symbol.value = tree
        else:
            symbol.formula = tree
        symbol.origin = whole_file(f"-D {name}")

    def evaluate(self, tree: Tree) -> Value:
        if type(tree) is str:
            symbol = self.symbols.get(tree)
            if symbol is not None and type(value := symbol.value) is int:
                return value
            return self._look_up(tree)
        if type(tree) is tuple:
            operator, first, second = tree
            left = first if type(first) is int else self.evaluate(first)
            right = second if type(second) is int else self.evaluate(second)
            if type(left) is int and type(right) is int:
                return wrap(OPERATIONS[operator](left, right))
            return combine(operator, left, right)
        assert isinstance(tree, int)
        return tree

    def _look_up(self, name: str) -> Value:
        if name == ".":
            return Address(self.here())
        if name[0].isdigit() and name[-1] == "b" and name not in self.symbols:
            raise Problem(f"no label {name[:-1]}: comes before", name)
        symbol = self.symbol(name)
        if symbol.formula is not None:
            self.reserve(64)  # formulas can call each other an exponential number of times
            return self.evaluate(symbol.formula)
        if symbol.value is not None and symbol.binding != WEAK:
            return settle(symbol.value)
        symbol.held = True
        return Address(symbol)

    def value(self, text: str) -> Value:
        return self.evaluate(parse(text))

    def constant(self, text: str) -> int:
        value = self.evaluate(parse(text))
        if isinstance(value, int):
            return value
        for symbol in symbols_in(value):
            if not symbol.defined:
                name = symbol.name
                hint = did_you_mean(name, filter(self.is_defined, self.symbols))
                hint = hint or "this value is needed at once, so define it further up"
                raise Problem(f"{name} is not defined at this point", name, hint)
        hint = "addresses, and distances across branches or alignment, are known only at the end"
        raise Problem(f"{text} is not a constant at this point", text, hint)

    def finish_symbols(self) -> None:
        for section in self.unit.sections:  # a section's name stands for its start
            if (named := self.symbols.get(section.name)) and not named.defined:
                section.last_fragment()
                named.name, named.fragment = ".L" + named.name, section.subsections[0][0]
        done: set[Symbol] = set()
        symbols = [*self._superseded, *self.symbols.values()]
        for symbol in symbols:
            self.origin = symbol.origin or self.origin
            try:
                if symbol.formula is not None and (symbol.held or symbol.binding):
                    symbol.value = self.evaluate(symbol.formula)
            except (Problem, RecursionError):
                self.report.error(Problem(f"{symbol.name} cannot be worked out"), self.origin)
                symbol.value = 0
        for symbol in symbols:
            try:
                if symbol.value is not None and not isinstance(symbol.value, int):
                    flatten_equates(symbol, done)
            except Problem as problem:
                self.report.error(problem, symbol.origin or self.origin)
                self.report.check()
