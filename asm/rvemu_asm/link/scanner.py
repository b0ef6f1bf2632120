"""The words, expressions, blocks and INCLUDEs of a linker script."""

import re
from collections.abc import Callable, Sequence

from rvemu_asm import limits
from rvemu_asm.c_expressions import CParser
from rvemu_asm.diagnostics import Origin, Problem
from rvemu_asm.expressions import Tree, integer, wrap
from rvemu_asm.source import find_file, read_text, split_lines

_BLANKS = re.compile(r"(?:\s+|/\*(?s:.*?)\*/|#.*)*+")
_WORD = re.compile(r'"[^"\n]*"|(?:[^\s(){};:,=<>"/]|/(?!\*))++')
_TOKEN = re.compile(r'[\w.$]+|"[^"\n]*"|[<>=!]=|<<|>>|&&|\|\||[^;{}]')

_FUNCTIONS = {  # with the most arguments that each takes
    **dict.fromkeys(("ABSOLUTE", "ADDR", "ALIGNOF", "LOADADDR", "SIZEOF", "ORIGIN", "LENGTH"), 1),
    **dict.fromkeys(("DEFINED", "CONSTANT", "LOG2CEIL", "NEXT", "BLOCK", "DATA_SEGMENT_END"), 1),
    **dict.fromkeys(("ALIGN", "MAX", "MIN", "SEGMENT_START", "DATA_SEGMENT_ALIGN"), 2),
    "DATA_SEGMENT_RELRO_END": 2,
}
_UNSUPPORTED = (
    *("OVERLAY", "INSERT", "INPUT", "GROUP", "AS_NEEDED", "STARTUP", "VERSION", "NOCROSSREFS"),
    *("NOCROSSREFS_TO", "LD_FEATURE", "INPUT_SECTION_FLAGS", "INHIBIT_COMMON_ALLOCATION", "ASCIZ"),
    *("FORCE_COMMON_ALLOCATION", "FORCE_GROUP_ALLOCATION", "CREATE_OBJECT_SYMBOLS", "REVERSE"),
)


class ExpressionParser(CParser):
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


class Scanner:
    def __init__(self, name: str, text: str, include: Sequence[str]) -> None:
        self.include, self.includes = include, 0
        self._open(name, text)

    def _open(self, name: str, text: str) -> None:
        self.name, self.lines = name, split_lines(text)
        self.text, self.at = "\n".join(self.lines), 0
        self.counted, self.line = 0, 0  # the line that offset `counted` is on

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
        parser = ExpressionParser(tokens)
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
