"""What a linker script says."""

from typing import TypeAlias

from rvemu_asm.diagnostics import Origin
from rvemu_asm.expressions import Tree

DISCARD = "/DISCARD/"


class Assignment:
    """With `provide`, it holds only if no source defines the symbol."""

    def __init__(self, name: str, value: Tree, provide: bool, origin: Origin) -> None:
        self.name, self.value, self.provide, self.origin = name, value, provide, origin


class Assertion:
    def __init__(self, condition: Tree, message: str, origin: Origin) -> None:
        self.condition, self.message, self.origin = condition, message, origin


class Datum:
    """BYTE, SHORT, LONG or QUAD; or, with a size of 0, FILL."""

    def __init__(self, size: int, value: Tree, origin: Origin) -> None:
        self.size, self.value, self.origin = size, value, origin


class Pattern:
    """A wildcard for section names, the files that it leaves out, and how its matches sort."""

    def __init__(self, wildcard: str, excluded: list[str], order: str) -> None:
        self.wildcard, self.excluded, self.order = wildcard, excluded, order


class Inputs:
    def __init__(self, file: str, patterns: list[Pattern]) -> None:
        self.file, self.patterns = file, patterns


class Output:
    """An output section's description."""

    address: "Tree | None" = None
    load_address: "Tree | None" = None
    alignment: "Tree | None" = None
    input_alignment: "Tree | None" = None  # SUBALIGN
    fill: "Tree | None" = None
    region = load_region = ""
    kind = ""  # such as NOLOAD
    constraint = ""  # ONLY_IF_RO or ONLY_IF_RW

    def __init__(self, name: str, origin: Origin) -> None:
        self.name, self.origin = name, origin
        self.items: list[Assignment | Assertion | Datum | Inputs] = []


class Region:
    def __init__(
        self, name: str, attributes: str, start: Tree, length: Tree, origin: Origin
    ) -> None:
        self.name, self.attributes, self.origin = name, attributes, origin
        self.start, self.length = start, length


Command: TypeAlias = Assignment | Assertion | Output | Region


class Script:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.aliases: dict[str, str] = {}  # other names of regions
        self.entry: tuple[str, Origin] | None = None
