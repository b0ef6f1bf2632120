"""Expression text to trees, in the grammar of GNU as or of C. Arithmetic is 64 bits wide."""

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeAlias

from rvemu_asm import limits
from rvemu_asm.diagnostics import Problem
from rvemu_asm.source import NAME_CHARACTER, STRING

# A number, a name, or (operator, left, right). Unary operators become binary ones.
Tree: TypeAlias = "int | str | tuple[str, Tree, Tree]"

_ALL = (1 << 64) - 1
_SIGN = 1 << 63


def wrap(value: int) -> int:
    return (value + _SIGN & _ALL) - _SIGN


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Problem("division by zero")
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


# As in GNU as, a true comparison is -1 and `>>` shifts in zeros.
OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": lambda a, b: a << b if 0 <= b < 64 else 0,
    ">>": lambda a, b: (a & _ALL) >> b if 0 <= b < 64 else 0,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "!": lambda a, b: a | ~b,
    "==": lambda a, b: -(a == b),
    "!=": lambda a, b: -(a != b),
    "<>": lambda a, b: -(a != b),
    "<": lambda a, b: -(a < b),
    "<=": lambda a, b: -(a <= b),
    ">": lambda a, b: -(a > b),
    ">=": lambda a, b: -(a >= b),
    "&&": lambda a, b: int(bool(a and b)),
    "||": lambda a, b: int(bool(a or b)),
    "not": lambda a, _: int(not a),
}
COMPARISONS = ("==", "!=", "<>", "<", "<=", ">", ">=")


def ranks(*loosest_first: str) -> dict[str, int]:
    return {symbol: rank for rank, level in enumerate(loosest_first) for symbol in level.split()}


class Parser:
    """Precedence climbing over a list of tokens. A dialect supplies the ranks and the atoms."""

    binding: Mapping[str, int]

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = ["", *reversed(tokens)]
        self.depth = self.operators = 0

    def atom(self, token: str) -> Tree:
        raise NotImplementedError

    def join(self, symbol: str, left: Tree, right: Tree) -> Tree:
        return symbol, left, right

    def whole(self) -> Tree:
        tree = self.expression()
        if extra := self.tokens[-1]:
            hint = "" if extra == ")" else "is a comma or an operator missing before it?"
            raise Problem(f"unexpected {extra} in an expression", extra, hint)
        return tree

    def expression(self, loosest: int = 0) -> Tree:
        left = self.operand()
        while (rank := self.binding.get(self.tokens[-1], -1)) >= loosest:
            self.count_operator()
            left = self.join(self.tokens.pop(), left, self.expression(rank + 1))
        return left

    def count_operator(self) -> None:
        self.operators += 1
        if self.operators > limits.EXPRESSION_OPERATORS:
            raise Problem(f"more than the limit of {limits.EXPRESSION_OPERATORS} operators")

    def operand(self) -> Tree:
        token = self.tokens[-1]
        if not token:
            raise Problem("a value is missing")
        self.tokens.pop()
        self.depth += 1
        if self.depth > limits.EXPRESSION_DEPTH:
            raise Problem(f"nested deeper than the limit of {limits.EXPRESSION_DEPTH}")
        if token == "(" or token == "[":
            tree = self.expression()
            self.close(token)
        elif token == "-":
            tree = self.join("-", 0, self.operand())
        elif token == "~":
            tree = self.join("^", -1, self.operand())
        elif token == "!":
            tree = self.join("not", self.operand(), 0)
        else:
            tree = self.operand() if token == "+" else self.atom(token)
        self.depth -= 1
        return tree

    def close(self, opener: str) -> None:
        if (token := self.tokens[-1]) != (")" if opener == "(" else "]"):
            if token:
                raise Problem(f"unexpected {token} in an expression", token)
            raise Problem("this parenthesis is never closed", opener)
        self.tokens.pop()


class _GnuParser(Parser):
    # GNU as ranks shifts with * and bitwise operators above +, so 2 + 4 & 4 is 6.
    binding = ranks("||", "&&", " ".join(COMPARISONS), "+ -", "| & ^ !", "* / % << >>")

    def join(self, symbol: str, left: Tree, right: Tree) -> Tree:
        if type(left) is int and type(right) is int:
            return wrap(OPERATIONS[symbol](left, right))
        return symbol, left, right

    def atom(self, token: str) -> Tree:
        first = token[0]
        if "0" <= first <= "9":
            if token[-1] in "bf" and token[:-1].isdecimal():
                return (token[:-1].lstrip("0") or "0") + token[-1]
            if (value := integer(token)) > _ALL:
                raise Problem(f"{token} does not fit 64 bits", token)
            return wrap(value)
        if first == '"' and len(token) > 2:
            return token[1:-1]
        if first.isalpha() or first in "_.$" or first > "\x7f":
            return token
        hints = {"\\": "no macro parameter has the name after it", "%": _OPERATOR_HINT}
        raise Problem(f"unexpected {token} in an expression", token, hints.get(token, ""))


_OPERATOR_HINT = "an operator such as %lo may only begin an instruction's operand"
_TOKEN = re.compile(rf"{NAME_CHARACTER}+|<[<=>]|>[>=]|[=!]=|&&|\|\||{STRING}|\S")


def integer(token: str) -> int:
    """A literal as C writes it, with any U and L after it."""
    digits = token.rstrip("uUlL")
    try:
        if "_" in digits or len(digits) > 200 or not digits.isascii():
            raise ValueError
        return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except (ValueError, IndexError):
        hint = "a leading 0 means octal" if digits.isdigit() and digits[0] == "0" else ""
        raise Problem(f"{token} is not an integer", token, hint) from None


@lru_cache(maxsize=1 << 16)
def parse(text: str) -> Tree:
    """A GNU expression, with its constant parts worked out."""
    if text.isascii() and len(text) < 18:
        if text.isidentifier():
            return text
        digits = text.removeprefix("-")
        if digits.isdigit() and digits[0] != "0":
            return int(text)
    return _GnuParser(_TOKEN.findall(text.replace("@plt", ""))).whole()
