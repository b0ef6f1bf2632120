"""The commands of a linker script, in the language of GNU ld."""

import re
from collections.abc import Sequence

from rvemu_asm.diagnostics import Fatal, Problem, Report
from rvemu_asm.link.commands import (
    Assertion,
    Assignment,
    Datum,
    Inputs,
    Output,
    Pattern,
    Region,
    Script,
)
from rvemu_asm.link.scanner import ExpressionParser, Scanner

_ASSIGNMENT = re.compile(r'("[^"\n]+"|[\w.$]++)\s*(<<|>>|[-+*/&|^])?=(?!=)')
_DATA = {"BYTE": 1, "SHORT": 2, "LONG": 4, "QUAD": 8, "SQUAD": 8, "FILL": 0}
_SORTS = {
    **{"SORT": "name", "SORT_BY_NAME": "name", "SORT_BY_ALIGNMENT": "alignment"},
    **{"SORT_BY_INIT_PRIORITY": "priority", "SORT_NONE": ""},
}
_SECTION_KINDS = ("NOLOAD", "COPY", "INFO", "DSECT", "OVERLAY", "READONLY")
_IGNORED = ("OUTPUT_ARCH", "OUTPUT_FORMAT", "OUTPUT", "TARGET", "SEARCH_DIR", "EXTERN")


def parse_script(name: str, text: str, include: Sequence[str], report: Report) -> Script:
    reader = _Reader(name, text, include)
    try:
        while reader.more():
            reader.top_level()
    except Problem as problem:
        report.error(Fatal(problem.message, problem.near, problem.hint), reader.origin())
    return reader.script


class _Reader(Scanner):
    def __init__(self, name: str, text: str, include: Sequence[str]) -> None:
        super().__init__(name, text, include)
        self.script = Script()

    def top_level(self) -> None:
        if self.separator_or_include(self.top_level):
            return
        if self.keyword("SECTIONS"):
            self.block(self.section_command)
        elif self.keyword("MEMORY"):
            self.block(self.region)
        elif self.keyword("PHDRS"):  # segments follow from the sections' addresses
            self.block(self.program_header)
        elif self.keyword("REGION_ALIAS"):
            names = self.words()
            if len(names) != 2:
                raise Problem("REGION_ALIAS takes a new name and a region")
            self.script.aliases[names[0]] = self.script.aliases.get(names[1], names[1])
        elif self.keyword(*_IGNORED):
            self.words()
        elif not self.entry():
            statement = self.statement()
            if statement is None:
                start, word = self.at, self.word("a command")
                self.at = start
                raise Problem(f"{word} is not a linker script command", word)
            self.script.commands.append(statement)

    def program_header(self) -> None:
        if self.sees("("):
            self.argument()
        else:
            self.word()

    def entry(self) -> bool:
        origin = self.origin()
        if found := bool(self.keyword("ENTRY")):
            self.script.entry = " ".join(self.words()), origin
        return found

    def statement(self) -> Assignment | Assertion | None:
        self.more()
        origin = self.origin()
        if self.keyword("ASSERT"):
            self.expect("(")
            condition = self.expression()
            self.expect(",")
            message = self.word("a message")
            self.expect(")")
            return Assertion(condition, message, origin)
        if wrapper := self.keyword("PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"):
            self.expect("(")
            self.more()
        found = _ASSIGNMENT.match(self.text, self.at)
        if not found:
            if wrapper:
                raise self.unexpected("SYMBOL = VALUE")
            return None
        self.at = found.end()
        name, value = found[1].strip('"'), self.expression()
        if wrapper or not self.accept(","):
            self.expect(")" if wrapper else ";")
        value = (found[2], name, value) if found[2] else value
        return Assignment(name, value, wrapper.startswith("PROVIDE"), origin)

    def region(self) -> None:
        origin, name = self.origin(), self.word("a region's name")
        attributes = "".join(self.words()).lower() if self.sees("(") else ""
        self.expect(":")
        values = []
        for spellings in (("ORIGIN", "org", "o"), ("LENGTH", "len", "l")):
            if not self.keyword(*spellings):
                raise self.unexpected(spellings[0])
            self.expect("=")
            values.append(self.expression())
            self.accept(",")
        self.script.commands.append(Region(name, attributes, values[0], values[1], origin))

    def section_command(self) -> None:
        if not self.entry():
            self.script.commands.append(self.statement() or self.output())

    def output(self) -> Output:
        origin = self.origin()
        output = Output(self.word("a section's name"), origin)
        if not self.sees(":") and not self.section_kind(output):
            output.address = self.expression()
            self.section_kind(output)
        self.expect(":")
        while not self.sees("{"):
            if self.keyword("AT"):
                output.load_address = self.argument()
            elif self.keyword("ALIGN"):
                output.alignment = self.argument()
            elif self.keyword("SUBALIGN"):
                output.input_alignment = self.argument()
            elif constraint := self.keyword("ONLY_IF_RO", "ONLY_IF_RW"):
                output.constraint = constraint
            elif not self.keyword("ALIGN_WITH_INPUT"):
                raise self.unexpected("{")
        self.block(lambda: self.output_item(output))
        while True:
            if self.accept(">"):
                output.region = self.word("a region's name")
            elif self.keyword("AT"):
                self.expect(">")
                output.load_region = self.word("a region's name")
            elif self.accept(":"):
                self.word("a segment's name")
            elif self.accept("="):
                bracketed = self.sees("(")  # or else the /DISCARD/ after it would be a division
                output.fill = (
                    self.argument() if bracketed else ExpressionParser([self.word()]).whole()
                )
            else:
                return output

    def section_kind(self, output: Output) -> bool:
        start = self.at
        if self.accept("(") and (kind := self.keyword(*_SECTION_KINDS)):
            output.kind = kind
            self.expect(")")
            return True
        self.at = start
        return False

    def output_item(self, output: Output) -> None:
        origin = self.origin()
        if statement := self.statement():
            output.items.append(statement)
        elif kind := self.keyword(*_DATA):
            output.items.append(Datum(_DATA[kind], self.argument(), origin))
        elif self.keyword("KEEP"):  # nothing is collected as garbage, so all is kept
            self.expect("(")
            output.items.append(self.inputs())
            self.expect(")")
        elif not self.keyword("CONSTRUCTORS"):
            output.items.append(self.inputs())

    def inputs(self) -> Inputs:
        file = self.pattern()
        if self.accept(":"):
            raise Problem("archive members are not supported in linker scripts")
        if not self.accept("("):
            return Inputs(file.wildcard, [Pattern("*", file.excluded, "")])
        patterns = []
        while not self.accept(")"):
            patterns.append(self.pattern())
            patterns[-1].excluded += file.excluded
            self.accept(",")
        return Inputs(file.wildcard, patterns)

    def pattern(self) -> Pattern:
        excluded, sorts = [], []
        while word := self.keyword("EXCLUDE_FILE", *_SORTS):
            if word in _SORTS:
                sorts.append(_SORTS[word])
                self.expect("(")
            else:
                excluded += self.words()
        wildcard = self.word("a file or section pattern")
        for _ in sorts:
            self.expect(")")
        return Pattern(wildcard, excluded, " ".join(sorts))
