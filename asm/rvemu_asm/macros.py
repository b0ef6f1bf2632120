"""Macro parameters, arguments and substitution, with the rules of GNU as."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from rvemu_asm.diagnostics import Origin, Problem, Statement, did_you_mean
from rvemu_asm.source import NAME_CHARACTER, STRING

_NAME = NAME_CHARACTER + "+"
_REFERENCE = re.compile(rf"\\(?:\(([^)]*)\)|([@+]|{_NAME}))")
_NEEDS_CARE = re.compile(r'["=<%]|[^,\s]\s+[^,\s]')
COUNTERS = ("@", "+")  # expansions of all macros so far, and of this one

Evaluate = Callable[[str], int]


class Body:
    """Statements with holes. Each is turned into a format string once."""

    def __init__(self, statements: list[Statement], names: Sequence[str], alternate: bool) -> None:
        self.statements = statements
        key = (*names, *COUNTERS)
        self.templates = [_template(text, key, alternate) for text, _ in statements]
        self.holes = sum(template.count("{") for template in self.templates if template)

    def fill(self, values: Sequence[object]) -> list[Statement]:
        """`values` has one for each name, then the counters."""
        return [
            statement if template is None else (template.format(*values).strip(), statement[1])
            for statement, template in zip(self.statements, self.templates, strict=True)
        ]


@lru_cache(maxsize=1 << 14)
def _template(text: str, names: tuple[str, ...], alternate: bool) -> str | None:
    if not alternate and "\\" not in text:
        return None

    def hole(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1]
        name = found[found.lastindex or 0]
        return f"{{{names.index(name)}}}" if name in names else found[0]

    escaped = text.replace("{", "{{").replace("}", "}}")
    if alternate:  # a name needs no backslash, and & joins it to its neighbours
        known = "|".join(map(re.escape, names[: -len(COUNTERS)])) or "(?!)"
        bare = rf"(?:(?<!&)&)?(?<!{NAME_CHARACTER})({known})(?!{NAME_CHARACTER})(?:&(?!&))?"
        return re.sub(f"{_REFERENCE.pattern}|{bare}", hole, escaped)
    return _REFERENCE.sub(hole, escaped)


class Macro:
    def __init__(self, header: str, statements: list[Statement], origin: Origin) -> None:
        named = re.match(rf"({_NAME})\s*,?\s*", header)
        if not named:
            raise Problem("a macro needs a name")
        self.name, self.origin, self.statements = named[1], origin, statements
        self.parameters: list[str] = []
        self.defaults: list[str] = []
        self.required: list[int] = []
        self.takes_rest = False
        self.calls = 0
        self._bodies: dict[bool, tuple[Body, list[str]]] = {}
        self._read_parameters(squeeze(header[named.end() :]))

    def _read_parameters(self, text: str) -> None:
        at = 0
        while at < len(text):
            found = re.compile(rf"({_NAME})(?::(\w*))?(=)?").match(text, at)
            if not found or self.takes_rest:
                raise Problem(f"unexpected {text[at:]} among the parameters", text[at:])
            name, qualifier, equals = found.groups()
            if name in self.parameters:
                raise Problem(f"two parameters are called {name}", name)
            if qualifier not in (None, "req", "vararg"):
                raise Problem(f"a parameter can be :req or :vararg, not :{qualifier}", qualifier)
            default, at = _argument(text, found.end(), None) if equals else ("", found.end())
            if qualifier == "req":
                self.required.append(len(self.parameters))
            self.takes_rest = qualifier == "vararg"
            self.parameters.append(name)
            self.defaults.append(default)
            at = _after_separator(text, at)

    def body(self, alternate: bool) -> tuple[Body, list[str]]:
        """The body, and the names that it declares LOCAL."""
        if alternate not in self._bodies:
            statements, names = [], []
            for statement in self.statements:
                if alternate and re.match(r"(?i)local\s", statement[0]):
                    names += statement[0][5:].replace(",", " ").split()
                else:
                    statements.append(statement)
            body = Body(statements, self.parameters + names, alternate)
            self._bodies[alternate] = body, names
        return self._bodies[alternate]

    def bind(self, text: str, evaluate: Evaluate | None) -> list[str]:
        """A value for each parameter. `evaluate` is given under .altmacro."""
        if self.takes_rest or _NEEDS_CARE.search(text):
            given = self._read_arguments(squeeze(text), evaluate)
        else:
            given = [part.strip() for part in text.removesuffix(",").split(",")] if text else []
        missing = len(self.parameters) - len(given)
        if missing < 0:
            count = len(self.parameters)
            message = f"{self.name} takes {count} argument{'s' * (count != 1)}, not {len(given)}"
            raise Problem(message + "; it is defined", see=self.origin)
        if missing or "" in given:
            given += [""] * missing
            for index in self.required:
                if not given[index]:
                    message = f"{self.name} needs the argument {self.parameters[index]}"
                    raise Problem(message + "; it is defined", see=self.origin)
            return [value or default for value, default in zip(given, self.defaults, strict=True)]
        return given

    def _read_arguments(self, text: str, evaluate: Evaluate | None) -> list[str]:
        given: list[str] = []
        by_name = False
        at = 0
        while at < len(text):
            if keyword := re.compile(rf"({_NAME})=(?!=)").match(text, at):
                if (name := keyword[1]) not in self.parameters:
                    hint = did_you_mean(name, self.parameters)
                    raise Problem(f"{self.name} has no parameter called {name}", name, hint)
                index, at, by_name = self.parameters.index(name), keyword.end(), True
            elif by_name:
                raise Problem("an argument without a name cannot follow a named one", text[at:])
            else:
                index = len(given)
            given += [""] * (index + 1 - len(given))
            if self.takes_rest and index == len(self.parameters) - 1:
                given[index], at = text[at:], len(text)
            else:
                given[index], at = _argument(text, at, evaluate)
            at = _after_separator(text, at)
        return given


def arguments(text: str, evaluate: Evaluate | None) -> list[str]:
    """The values of an .irp."""
    text, found, at = squeeze(text), [], 0
    while at < len(text):
        value, at = _argument(text, at, evaluate)
        found.append(value)
        at = _after_separator(text, at)
    return found


def squeeze(text: str) -> str:
    """Keep a blank only between two words or strings, where it separates arguments."""
    word = rf'(?:{NAME_CHARACTER}|["\\])'
    pattern = rf"({STRING})|(?<={word})(\s)\s*+(?={word})|\s+"
    return re.sub(pattern, lambda found: found[1] or (" " if found[2] else ""), text)


def _after_separator(text: str, at: int) -> int:
    at += text.startswith(" ", at)
    return at + text.startswith(",", at)


def _argument(text: str, at: int, evaluate: Evaluate | None) -> tuple[str, int]:
    if text.startswith('"', at):
        quoted = re.compile(rf"(?:{STRING})+").match(text, at)
        if not quoted:
            raise Problem("this string is never closed", text[at:])
        return quoted[0] if evaluate else quoted[0][1:-1].replace('""', '"'), quoted.end()
    if evaluate and text.startswith("<", at):
        return _bracketed(text, at)
    computed = evaluate is not None and text.startswith("%", at)
    start, depth = at, 0
    for piece in re.compile(rf"{STRING}|[^\s,<\"()\[\]]+|.").finditer(text, at):
        token = piece[0]
        if token == "," or (token == " " and depth <= 0):
            break
        if token == "<" and evaluate and not computed:
            break
        depth += (token in "([") - (token in ")]")
        at = piece.end()
    if evaluate and computed:
        return str(evaluate(text[start + 1 : at])), at
    return text[start:at], at


def _bracketed(text: str, at: int) -> tuple[str, int]:
    """An .altmacro string: <like this>, where ! takes the next character as it is."""
    kept: list[str] = []
    depth = 0
    for piece in re.compile(r"!?.").finditer(text, at):
        depth += (piece[0] == "<") - (piece[0] == ">")
        if depth == 0:
            return "".join(kept[1:]), piece.end()
        kept.append(piece[0][-1])
    raise Problem("this < is never closed", "<")
