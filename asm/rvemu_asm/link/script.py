"""Reading a linker script in the language of GNU ld."""

import re
from collections.abc import Callable, Sequence

from rvemu_asm import limits
from rvemu_asm.c_expressions import CParser
from rvemu_asm.diagnostics import Fatal, Origin, Problem, Report
from rvemu_asm.expressions import Tree, integer, wrap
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
from rvemu_asm.source import find_file, read_text, split_lines

_BLANKS = re.compile(r"(?:\s+|/\*(?s:.*?)\*/|#.*)*+")
_WORD = re.compile(r'"[^"\n]*"|(?:[^\s(){};:,=<>"/]|/(?!\*))++')
_ASSIGNMENT = re.compile(r'("[^"\n]+"|[\w.$]++)\s*(<<|>>|[-+*/&|^])?=(?!=)')
_TOKEN = re.compile(r'[\w.$]+|"[^"\n]*"|[<>=!]=|<<|>>|&&|\|\||[^;{}]')

_FUNCTIONS = {  # with the most arguments that each takes
    **dict.fromkeys(("ABSOLUTE", "ADDR", "ALIGNOF", "LOADADDR", "SIZEOF", "ORIGIN", "LENGTH"), 1),
    **dict.fromkeys(("DEFINED", "CONSTANT", "LOG2CEIL", "NEXT", "BLOCK", "DATA_SEGMENT_END"), 1),
    **dict.fromkeys(("ALIGN", "MAX", "MIN", "SEGMENT_START", "DATA_SEGMENT_ALIGN"), 2),
    "DATA_SEGMENT_RELRO_END": 2,
}
_DATA = {"BYTE": 1, "SHORT": 2, "LONG": 4, "QUAD": 8, "SQUAD": 8, "FILL": 0}
_SORTS = {
    **{"SORT": "name", "SORT_BY_NAME": "name", "SORT_BY_ALIGNMENT": "alignment"},
    **{"SORT_BY_INIT_PRIORITY": "priority", "SORT_NONE": ""},
}
_SECTION_KINDS = ("NOLOAD", "COPY", "INFO", "DSECT", "OVERLAY", "READONLY")
_IGNORED = ("OUTPUT_ARCH", "OUTPUT_FORMAT", "OUTPUT", "TARGET", "SEARCH_DIR", "EXTERN")
_UNSUPPORTED = (
    *("OVERLAY", "INSERT", "INPUT", "GROUP", "AS_NEEDED", "STARTUP", "VERSION", "NOCROSSREFS"),
    *("NOCROSSREFS_TO", "LD_FEATURE", "INPUT_SECTION_FLAGS", "INHIBIT_COMMON_ALLOCATION", "ASCIZ"),
    *("FORCE_COMMON_ALLOCATION", "FORCE_GROUP_ALLOCATION", "CREATE_OBJECT_SYMBOLS", "REVERSE"),
)


def parse_script(name: str, text: str, include: Sequence[str], report: Report) -> Script:
    reader = _Reader(name, text, include)
    try:
        while reader.more():
            reader.top_level()
    except Problem as problem:
        report.error(Fatal(problem.message, problem.near, problem.hint), reader.origin())
    return reader.script


class _Expression(CParser):
    def atom(self, token: str) -> Tree:
        if token[0].isdigit():
            scale = {"k": 1 << 10, "m": 1 << 20}.get(token[-1].lower(), 1)
            return wrap(integer(token[:-1] if scale > 1 else token) * scale)
        if token in _FUNCTIONS and self.tokens[-1] == "(":
            self.tokens.pop()
            arguments = [self.expression()]
            if _FUNCTIONS[token] == 2 and self.tokens[-1] == ",":
                self.tokens.pop()
                arguments.append(self.expression())
            self.close("(")
            if len(arguments) == 2:
                return token, arguments[0], arguments[1]
            if token in ("ALIGN", "NEXT", "BLOCK"):
                return "ALIGN", ".", arguments[0]
            if _FUNCTIONS[token] == 2:
                raise Problem(f"{token} takes two arguments", token)
            return token, arguments[0], 0
        if not (token[0].isalpha() or token[0] in '_.$"'):
            raise Problem(f"unexpected {token} in an expression", token)
        return token.strip('"')


class _Reader:
    def __init__(self, name: str, text: str, include: Sequence[str]) -> None:
        self.script, self.include = Script(), include
        self.includes = 0
        self._open(name, text)

    def _open(self, name: str, text: str) -> None:
        self.name, self.lines = name, split_lines(text)
        self.text, self.at = "\n".join(self.lines), 0
        self.counted, self.line = 0, 0  # the line that offset `counted` is on

    # Scanning

    def origin(self) -> Origin:
        self.line += self.text.count("\n", self.counted, self.at)
        self.line -= self.text.count("\n", self.at, self.counted)
        self.counted = self.at
        column = self.at - self.text.rfind("\n", 0, self.at) - 1
        written = self.lines[self.line]
        return (written[column : column + 1], (self.name, self.line + 1, column, written)), None

    def more(self) -> bool:
        blanks = _BLANKS.match(self.text, self.at)
        self.at = blanks.end() if blanks else self.at
        if self.text.startswith("/*", self.at):
            raise Problem("this comment is never closed", "/*")
        return self.at < len(self.text)

    def sees(self, mark: str) -> bool:
        return self.more() and self.text.startswith(mark, self.at)

    def accept(self, mark: str) -> bool:
        found = self.sees(mark)
        self.at += len(mark) * found
        return found

    def expect(self, mark: str) -> None:
        if not self.accept(mark):
            raise self.unexpected(mark)

    def unexpected(self, wanted: str) -> Problem:
        found = self.peek() or self.text[self.at : self.at + 1]
        return Problem(f"expected {wanted}, not {found or 'the end of the script'}", found)

    def peek(self) -> str:
        found = _WORD.match(self.text, self.at) if self.more() else None
        return found[0] if found else ""

    def keyword(self, *choices: str) -> str:
        word = self.peek()
        if word not in choices:
            return ""
        self.at += len(word)
        return word

    def word(self, wanted: str = "a name") -> str:
        word = self.peek()
        if word in _UNSUPPORTED:
            raise Problem(f"the linker script command {word} is not supported", word)
        if not word:
            raise self.unexpected(wanted)
        self.at += len(word)
        return word.strip('"')

    def words(self) -> list[str]:
        """Names in parentheses."""
        self.expect("(")
        found = []
        while not self.accept(")"):
            found.append(self.word("a name or )"))
            self.accept(",")
        return found

    def expression(self) -> Tree:
        tokens: list[str] = []
        start, ends = self.at, []
        while len(tokens) < 4 * limits.EXPRESSION_OPERATORS and self.more():
            if not (token := _TOKEN.match(self.text, self.at)) or token[0] == "=":
                break
            tokens.append(token[0])
            ends.append(token.end())
            self.at = token.end()
        self.at = start
        self.more()
        parser = _Expression(tokens)
        tree = parser.expression()
        self.at = ends[len(tokens) - len(parser.tokens)]
        return tree

    def argument(self) -> Tree:
        self.expect("(")
        tree = self.expression()
        self.expect(")")
        return tree

    def block(self, read_one: Callable[[], None]) -> None:
        self.expect("{")
        while not self.accept("}"):
            if not self.more():
                raise self.unexpected("}")
            if not self.separator_or_include(read_one):
                read_one()

    def separator_or_include(self, read_one: Callable[[], None]) -> bool:
        if self.accept(";") or self.accept(","):
            return True
        if not self.keyword("INCLUDE"):
            return False
        path = find_file(self.word("a file's name"), self.name, self.include)
        self.includes += 1
        if self.includes > limits.NESTING:
            raise Problem(f"more than the limit of {limits.NESTING} INCLUDE commands")
        outer = self.name, self.lines, self.text, self.at, self.counted, self.line
        self._open(path, read_text(path))
        while self.more():
            if not self.separator_or_include(read_one):
                read_one()
        self.name, self.lines, self.text, self.at, self.counted, self.line = outer
        return True

    # Commands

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
                output.fill = self.argument() if bracketed else _Expression([self.word()]).whole()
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
