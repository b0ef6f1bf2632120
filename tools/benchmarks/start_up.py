"""A whole `rvemu run` of a small source file, beside a Python that does nothing."""

import compileall
import sys
from collections.abc import Iterator

import rvemu
import rvemu_asm
from benchmarks import RVEMU, Bench, Row

SOURCE = """
        csrr    a0, mhartid
        csrr    zero, 0x7c2
        bnez    a0, 1f
        li      t0, 1
        sw      t0, tohost, t1
1:      wfi
        j       1b
        .data
tohost: .dword  0
"""


def measure(bench: Bench) -> Iterator[Row]:
    for package in (rvemu, rvemu_asm):  # as an install does
        compileall.compile_dir(package.__path__[0], quiet=1)
    source = bench.folder / "small.s"
    source.write_text(SOURCE)
    ours = bench.best(lambda: bench.process_seconds([*RVEMU, "run", source]))
    idle = bench.best(lambda: bench.process_seconds([sys.executable, "-c", "pass"]))
    peer = f"`python -c pass` {idle * 1e3:.1f} ms"
    yield Row("`rvemu run` of a small source", f"{ours * 1e3:.0f} ms", peer, ours / idle, None, 15)
