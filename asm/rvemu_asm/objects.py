"""What assembling one source gives: sections made of fragments, symbols, and fixups."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from rvemu_asm.diagnostics import Origin
from rvemu_asm.encoding import Field
from rvemu_asm.expressions import Tree

# Section flags and types, and symbol bindings and types, with the values that ELF gives them.
WRITE, ALLOC, EXECUTE, MERGE, STRINGS, LINK_ORDER, GROUP, TLS = 1, 2, 4, 16, 32, 128, 512, 1024
PROGBITS, NOTE, NOBITS, INIT_ARRAY, FINI_ARRAY, PREINIT_ARRAY = 1, 7, 8, 14, 15, 16
LOCAL, GLOBAL, WEAK = 0, 1, 2
NO_TYPE, OBJECT, FUNCTION, THREAD_LOCAL = 0, 1, 2, 6

Chunk: TypeAlias = tuple[int, bytearray]  # bytes and where they start; zeros lie between chunks


class Section:
    def __init__(self, name: str, flags: int, kind: int = PROGBITS, file: str = "") -> None:
        self.name, self.flags, self.kind, self.file = name, flags, kind, file
        self.alignment = 1
        self.entry_size = 0
        self.group = ""  # of the sections that are kept or dropped together
        self.comdat = False  # only the first group of this name is kept
        self.linked_to: Symbol | None = None
        self.origin: Origin | None = None
        self.subsections: dict[int, list[Fragment]] = {}
        self.fixups: list[Fixup] = []
        # Layout fills these in.
        self.fragments: list[Fragment] = []
        self.chunks: list[Chunk] = []
        self.size = 0

    def last_fragment(self, subsection: int = 0) -> "Fragment":
        if subsection not in self.subsections:
            self.subsections[subsection] = [Fragment(self, object() if subsection else self, 0)]
        return self.subsections[subsection][-1]


class Tail:
    """The end of a fragment, whose size may depend on where things come to lie."""

    size = 0
    origin: Origin

    def measure(self, offset: int) -> int:
        """The size, if it starts at this offset and labels are where they now seem to be."""
        return self.size

    def fill(self, fragment: "Fragment") -> None:
        """Add the bytes to the fragment. Any that are left out are zeros."""


class Fragment:
    """Bytes that are known, then perhaps a tail.

    Fragments with the same `run` lie at known distances, `start` bytes into it. The run is the
    section itself once the place in the section is known, as it is for all after layout.
    """

    __slots__ = ("data", "lines", "run", "section", "start", "tail")

    def __init__(self, section: Section, run: object, start: int) -> None:
        self.section, self.run, self.start = section, run, start
        self.data = bytearray()
        self.tail: Tail | None = None
        self.lines: list[tuple[int, Origin]] = []  # where in the data each statement begins


class Symbol:
    """A label (it has a fragment), an equate (it has a value or a formula), or undefined."""

    fragment: Fragment | None = None
    offset = 0
    value: "Value | None" = None
    formula: "Tree | None" = None  # from .eqv: evaluated afresh at each use
    binding = LOCAL
    kind = NO_TYPE
    visibility = 0
    size: "Value" = 0
    common_alignment = 0  # not 0 for a common symbol
    declared_local = False
    held = False  # some value refers to this very object, so a redefinition needs another
    origin: "Origin | None" = None  # of the definition

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def defined(self) -> bool:
        return self.fragment is not None or self.value is not None or self.formula is not None

    @property
    def temporary(self) -> bool:
        """Left out of symbol tables."""
        name = self.name
        return self.binding == LOCAL and (name == "." or name[:2] == ".L" or name[0].isdigit())


def label_at(fragment: Fragment, offset: int) -> Symbol:
    """A label with no name."""
    label = Symbol(".")
    label.fragment, label.offset = fragment, offset
    return label


class Address:
    """A symbol whose value is not known yet, plus a constant."""

    __slots__ = ("addend", "symbol")
    operators = 0

    def __init__(self, symbol: Symbol, addend: int = 0) -> None:
        self.symbol, self.addend = symbol, addend


class Pending:
    """An operation that must wait for layout or linking."""

    __slots__ = ("left", "operator", "operators", "right")

    def __init__(self, operator: str, left: "Value", right: "Value") -> None:
        self.operator, self.left, self.right = operator, left, right
        self.operators: int = 1 + getattr(left, "operators", 0) + getattr(right, "operators", 0)


Value: TypeAlias = int | Address | Pending


class Fixup(NamedTuple):
    """Bits that wait for a value."""

    fragment: Fragment
    offset: int
    size: int  # of the datum or instruction
    field: Field | None  # None for data
    operator: str  # such as "pcrel_hi"; empty if the value goes in as it is
    value: Value
    origin: Origin

    @property
    def place(self) -> int:
        return self.fragment.start + self.offset


class Location(NamedTuple):
    """A row of the line table, as a compiler's .loc gives it."""

    label: Symbol
    file: int
    line: int
    column: int
    is_statement: bool = True
    flags: tuple[str, ...] = ()  # prologue_end and the like
    discriminator: int = 0


class Unit:
    """One assembled source."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.sections: list[Section] = []
        self.symbols: dict[str, Symbol] = {}
        self.files: dict[int, tuple[str, str]] = {}  # folder and name, by .file number
        self.locations: list[Location] = []
        self.attributes: dict[int, int | str] = {}
        self.compressed = False  # it has two-byte instructions, or says that it may
        self.after_layout: list[Callable[[], None]] = []

    def section(self, name: str, flags: int = 0) -> Section:
        """The section of this name, made if need be, for tables that the assembler writes."""
        for section in self.sections:
            if section.name == name and not section.group:
                return section
        self.sections.append(Section(name, flags, file=self.name))
        return self.sections[-1]
