"""A kernel as one file, for `--emit`."""

import re
from collections.abc import Mapping
from pathlib import Path

_INCLUDE = re.compile(r'^ *\.include "(.*)"\n', re.MULTILINE)


def standalone(source: str, folder: Path, machine: str, sizes: Mapping[str, int]) -> str:
    """Text that assembles to the same program with no options. Its includes lie in `folder`."""

    def included(text: str) -> str:
        return _INCLUDE.sub(lambda line: included((folder / line[1]).read_text()), text)

    header = "".join(f".equ {name}, {value}\n" for name, value in sizes.items())
    return f"# Sizes from the host, for --machine {machine}.\n{header}\n{included(source)}"
