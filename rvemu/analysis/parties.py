"""The units that access memory, as messages name them."""

from typing import NamedTuple

from rvemu.analysis.places import Places
from rvemu.engine.checks.verdicts import is_stream
from rvemu.engine.events import Agent
from rvemu.engine.state import Hart

# By unit: what it is called, and how its hart waits for it.
UNIT_NAMES = {Agent.DMA: "transfer", Agent.NOC_READ: "NoC read", Agent.NOC_WRITE: "NoC write"}
HOW_TO_WAIT = {
    Agent.FPU: "the core runs ahead of its FPU; wait for it with `fmv.x.w t0, f31` and `mv t0, t0`",
    Agent.DMA: "a transfer is over only once `dmstati` has shown its id completed, or `busy` clear",
    Agent.NOC_READ: "a read has landed only after `noc.rbar`",
    Agent.NOC_WRITE: "a write has landed, and its source is free, only after `noc.wbar`",
}
_WAIT_TO_WRITE = "a write stream has reached memory only once bit 31 of its status was seen set"


class Party(NamedTuple):
    """One of a hart's units, at the instruction responsible for an access."""

    hart: Hart
    unit: int
    pc: int
    writes: bool = False

    @property
    def is_transfer(self) -> bool:
        return self.unit > Agent.STREAM_2

    @property
    def noun(self) -> str:
        if self.is_transfer:
            return UNIT_NAMES.get(Agent(self.unit), "transfer")
        if is_stream(self.unit):
            return f"stream {self.unit - Agent.STREAM_0}"
        return "store" if self.writes else "load"

    @property
    def name(self) -> str:
        hart = f"hart {self.hart.mhartid}"
        return f"{hart}'s {self.noun}" if self.unit > Agent.FPU else hart

    @property
    def verb(self) -> str:
        return "writes" if self.writes else "reads"

    def place(self, places: Places) -> str:
        how = "started " if self.is_transfer else "launched " if is_stream(self.unit) else ""
        return f"{how}at {places.line(self.pc, in_full=True)}"

    def act(self, places: Places) -> str:
        """`hart 1 reads it at f.s:3`"""
        if self.unit <= Agent.FPU:
            return f"{self.name} {self.verb} it {self.place(places)}"
        return f"{self.name}, {self.place(places)}, {self.verb} it"

    @property
    def how_to_wait(self) -> str:
        if is_stream(self.unit):
            return _WAIT_TO_WRITE if self.writes else HOW_TO_WAIT[Agent.FPU]
        return HOW_TO_WAIT.get(Agent(self.unit), "")
