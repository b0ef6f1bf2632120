"""The names of the registers."""


def _numbered(prefix: str, first: int, last: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(first, last + 1)]


INTEGER_NAMES = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *_numbered("a", 0, 7),
    *_numbered("s", 2, 11),
    *_numbered("t", 3, 6),
)
FLOAT_NAMES = (
    *_numbered("ft", 0, 7),
    *("fs0", "fs1"),
    *_numbered("fa", 0, 7),
    *_numbered("fs", 2, 11),
    *_numbered("ft", 8, 11),
)


def _numbers(names: tuple[str, ...], prefix: str) -> dict[str, int]:
    return {name: n for n, abi in enumerate(names) for name in (abi, f"{prefix}{n}")}


INTEGER_REGISTERS = _numbers(INTEGER_NAMES, "x") | {"fp": 8}
FLOAT_REGISTERS = _numbers(FLOAT_NAMES, "f")
REGISTERS = INTEGER_REGISTERS | FLOAT_REGISTERS
