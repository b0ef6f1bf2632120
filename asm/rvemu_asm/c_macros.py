"""The macros of the C preprocessor: definition, substitution, # and ##."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rvemu_asm import limits
from rvemu_asm.diagnostics import Fatal, Problem
from rvemu_asm.source import STRING

_TOKEN = re.compile(
    rf"[^\W\d]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|\s+|{STRING}|'\\?.'|##|<<|>>|[<>=!]=|&&|\|\||."
)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
# A name given with -D is a symbol too, and after these it stands for the symbol.
_NAMES_A_SYMBOL = r"(?i)\.(?:ifn?def|ifnotdef|set|equ)\s+$"

Token = tuple[str, frozenset[str]]  # with the macros that it came out of, which it may not call
_FRESH: frozenset[str] = frozenset()


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


class _Macro(NamedTuple):
    parameters: list[str] | None  # None if it is not called like a function
    variadic: bool
    body: list[str]


class MacroTable(dict[str, _Macro]):
    def __init__(self, symbols: frozenset[str]) -> None:
        self.symbols = symbols
        self.place = ("", 0)
        self._counter = self._budget = 0
        self._total = 8 * limits.PREPROCESSOR_TOKENS
        self.update(dict.fromkeys(("__FILE__", "__LINE__", "__COUNTER__"), _Macro(None, False, [])))

    def define(self, text: str) -> None:
        found = re.match(r"([^\W\d]\w*)(?:\(([\w\s,.]*)\)|(?!\())(.*)", text, re.DOTALL)
        if not found:
            raise Problem("expected a name, or a name and its parameters in parentheses", text)
        name, listed, body = found.groups()
        parameters = None if listed is None else listed.replace(",", " ").split()
        variadic = bool(parameters and parameters[-1].endswith("..."))
        if parameters and variadic:
            parameters[-1] = parameters[-1][:-3] or "__VA_ARGS__"
        tokens = [" " if token.isspace() else token for token in tokens_of(body.strip())]
        if "##" in tokens[:1] + tokens[-1:]:
            raise Problem("## needs something on each side", "##")
        glued = [
            token
            for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
            if token != " " or "##" not in (before, after)
        ]
        self[name] = _Macro(parameters, variadic, glued)

    def expand_line(self, line: str, following: Iterator[str]) -> str:
        """A call's arguments may go on into the `following` lines."""
        if self.keys().isdisjoint(_IDENTIFIER.findall(line)):
            return line
        tokens = tokens_of(line)
        if "#" in tokens:  # the rest is a comment
            del tokens[tokens.index("#") :]
        marked = [
            (token, self.symbols if self._is_symbol(tokens, index) else _FRESH)
            for index, token in enumerate(tokens)
        ]
        self._budget = limits.PREPROCESSOR_TOKENS
        return "".join(text for text, _ in self._expand(marked, following))

    def _is_symbol(self, tokens: list[str], index: int) -> bool:
        return tokens[index] in self.symbols and bool(
            re.search(_NAMES_A_SYMBOL, "".join(tokens[max(index - 3, 0) : index]))
        )

    def _expand(self, tokens: list[Token], following: Iterator[str]) -> list[Token]:
        waiting, done = tokens[::-1], []
        while waiting:
            name, hidden = token = waiting.pop()
            macro = self.get(name)
            if macro is None or name in hidden:
                done.append(token)
                continue
            arguments: dict[str, list[Token]] = {}
            if macro.parameters is not None:
                ahead = next((text for text, _ in reversed(waiting) if not text.isspace()), "")
                if ahead != "(":
                    done.append(token)
                    continue
                arguments, closing = self._arguments(name, macro, waiting, following)
                hidden &= closing
            result = self._substitute(self._built_in(name) or macro.body, arguments)
            self._spend(len(result) + len(hidden) + 1)
            hidden |= {name}
            waiting += [(text, hidden | own if own else hidden) for text, own in reversed(result)]
        return done

    def _spend(self, tokens: int) -> None:
        self._budget -= tokens
        self._total -= tokens
        if min(self._budget, self._total) < 0:
            raise Fatal("macros expand past the limit on the preprocessor's output")

    def _built_in(self, name: str) -> list[str] | None:
        if name == "__COUNTER__":
            self._counter += 1
            return [str(self._counter - 1)]
        if name == "__FILE__":
            return [_quoted(self.place[0])]
        return [str(self.place[1])] if name == "__LINE__" else None

    def _arguments(
        self, name: str, macro: _Macro, waiting: list[Token], following: Iterator[str]
    ) -> tuple[dict[str, list[Token]], frozenset[str]]:
        names = macro.parameters or []
        while waiting.pop()[0] != "(":
            pass
        found: list[list[Token]] = [[]]
        depth = 0
        while True:
            while not waiting:
                if (line := next(following, None)) is None:
                    raise Problem(f"the arguments of {name} are never closed", name)
                waiting += [(text, _FRESH) for text in reversed(tokens_of(" " + line))]
            text, hidden = token = waiting.pop()
            depth += (text == "(") - (text == ")")
            if depth < 0:
                break
            if text == "," and not depth and not (macro.variadic and len(found) == len(names)):
                found.append([])
            elif found[-1] or not text.isspace():
                found[-1].append(token)
        for argument in found:
            self._spend(len(argument))
            while argument and argument[-1][0].isspace():
                argument.pop()
        if macro.variadic and len(found) == len(names) - 1:
            found.append([])
        if len(found) != len(names) and (names or found != [[]]):
            count = f"{len(names)} argument{'s' * (len(names) != 1)}"
            raise Problem(f"{name} takes {count}, not {len(found)}", name)
        return dict(zip(names, found, strict=False)), hidden

    def _substitute(self, body: list[str], arguments: dict[str, list[Token]]) -> list[Token]:
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        for index, text in enumerate(body):
            before, after = body[index - 1] if index else "", body[index + 1 : index + 2]
            if text == "##":
                continue
            piece = [(text, _FRESH)]
            if text in arguments:
                piece = arguments[text]
                if before == "#" or (before == " " and index > 1 and body[index - 2] == "#"):
                    del result[-1 - (before == " ") :]
                    spelt = "".join(" " if t.isspace() else t for t, _ in piece)
                    piece = [(_quoted(spelt), _FRESH)]
                elif before == "##" or after == ["##"]:
                    piece = piece or [("", _FRESH)]
                else:
                    if text not in expanded:
                        expanded[text] = self._expand(piece, iter(()))
                    piece = expanded[text]
            if before == "##" and result:
                left, right = result.pop()[0], piece[0][0]
                self._spend(len(left + right) // 16)
                dropped = left == "," and text in arguments and not right  # , ## __VA_ARGS__
                joined = [] if dropped else tokens_of(left + right) or [""]
                piece = [(token, _FRESH) for token in joined] + piece[1:]
            self._spend(len(piece) // 4)
            result += piece
        return result


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
