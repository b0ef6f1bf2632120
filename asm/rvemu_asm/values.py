"""Arithmetic on values that may hold addresses not yet known."""

from collections.abc import Iterator

from rvemu_asm import limits
from rvemu_asm.diagnostics import Problem
from rvemu_asm.expressions import COMPARISONS, OPERATIONS, wrap
from rvemu_asm.objects import WEAK, Address, Pending, Symbol, Value


def combine(operator: str, left: Value, right: Value) -> Value:
    if isinstance(right, int):
        if isinstance(left, int):
            return wrap(OPERATIONS[operator](left, right))
        if operator in ("+", "-"):
            addend = right if operator == "+" else -right
            if isinstance(left, Address):
                return Address(left.symbol, wrap(left.addend + addend))
            if left.operator == "+" and isinstance(left.right, int):
                return Pending("+", left.left, wrap(left.right + addend))
            operator, right = "+", addend
    elif isinstance(left, int):
        if operator == "+":
            return combine("+", right, left)
    elif isinstance(left, Address) and isinstance(right, Address):
        apart = distance(right.symbol, left.symbol)
        if apart is not None and (operator == "-" or operator in COMPARISONS):
            return wrap(OPERATIONS[operator](apart + left.addend, right.addend))
    result = Pending(operator, left, right)
    if result.operators > limits.EXPRESSION_OPERATORS:
        raise Problem(f"more than the limit of {limits.EXPRESSION_OPERATORS} operators")
    return result


def distance(start: Symbol, end: Symbol) -> int | None:
    a, b = start.fragment, end.fragment
    if a is not None and b is not None and a.run is b.run:
        return b.start + end.offset - a.start - start.offset
    return 0 if start is end else None


def settle(value: Value) -> Value:
    """The value, simplified by all that has become known since it was made."""
    if isinstance(value, int):
        return value
    if isinstance(value, Pending):
        return combine(value.operator, settle(value.left), settle(value.right))
    symbol = value.symbol
    if symbol.value is None or symbol.binding == WEAK:
        return value
    return combine("+", settle(symbol.value), value.addend)


def symbols_in(value: Value) -> Iterator[Symbol]:
    if isinstance(value, Address):
        yield value.symbol
    elif isinstance(value, Pending):
        yield from symbols_in(value.left)
        yield from symbols_in(value.right)


def flatten_equates(symbol: Symbol, done: set[Symbol]) -> None:
    """Rewrite an equate in terms of labels alone, and so every equate that it leans on."""
    path, open_symbols = [symbol], {symbol}
    while path:
        current = path[-1]
        if current.value is not None and current not in done:
            used = symbols_in(current.value)
            waiting = next((s for s in used if s.value is not None and s not in done), None)
            if waiting in open_symbols:
                current.value = 0
                raise Problem(f"{current.name} is defined in terms of itself", current.name)
            if waiting:
                path.append(waiting)
                open_symbols.add(waiting)
                continue
            value, current.value = current.value, 0
            current.value = settle(value)
        done.add(current)
        open_symbols.remove(path.pop())
