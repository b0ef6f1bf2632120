"""Who wrote a stencil's first wrong cell. The run is repeated under the checker to find out."""

import contextlib
from bisect import bisect_left
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rvemu.api.answers import spread, with_writer
from rvemu.api.errors import CheckFailed
from rvemu.api.machine import Machine, execution_of
from rvemu.stencils.kernel import Launch

if TYPE_CHECKING:
    from rvemu.stencils.runner import Run


class _Probed(Machine):
    """It notes where the host reads, and can spoil the first so many bytes that the host gets."""

    reads: list[tuple[int, int, int]]  # address, cluster, size
    spoiled = 0

    def read_bytes(
        self, where: str | int, size: int | None = None, *, cluster: int = 0
    ) -> bytearray:
        data = super().read_bytes(where, size, cluster=cluster)
        np.frombuffer(data, np.uint8)[: self.spoiled] ^= 1
        self.spoiled = max(self.spoiled - len(data), 0)
        self.reads.append((execution_of(self).address(where, 0, False), cluster, len(data)))
        return data


def explain(run: "Run", text: str, wrong: NDArray[np.bool_]) -> str:
    """`text`, placed at the line that wrote the first wrong cell, after what the checker finds."""
    first = execution_of(run.machine)
    machine = _Probed(first.spec, timed=first.timed, seed=first.seed, check=True)
    machine.reads, findings = [], []
    run.launch.load_into(machine)
    try:
        machine.run()
    except CheckFailed as failure:
        findings = [str(failure)]
    place = _find(machine, run.launch, np.unravel_index(wrong.argmax(), wrong.shape))
    if not place:
        return "\n".join([*findings, f"rvemu: error: {text}"])
    return "\n".join([*findings, with_writer(machine, text, *place, spread(wrong))])


def _find(machine: _Probed, launch: Launch, cell: tuple[np.intp, ...]) -> tuple[int, int] | None:
    """A cell's address and cluster, however its host lays the result out: by bisection."""

    def value(spoiled: int) -> bytes:
        machine.reads, machine.spoiled = [], spoiled
        with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError):
            return bytes(launch.read(machine)[cell].tobytes())
        return b""

    clean, reads = value(0), machine.reads
    total = sum(size for _, _, size in reads)
    byte = bisect_left(range(total), True, key=lambda last: value(last + 1) != clean)
    for address, cluster, size in reads:
        if byte < size:
            return address + byte, cluster
        byte -= size
    return None
