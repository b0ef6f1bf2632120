"""What a profile is told of the cluster's banks."""

from rvemu.engine.events import Agent, What, wants
from rvemu.engine.observers.bank_profile import note_access
from rvemu.engine.snitch.streams import agent_of
from rvemu.engine.subset import inline, u32, u64
from rvemu.engine.timed.lsu import FLOAT
from rvemu.engine.timed.records import TimedCore


@inline
def note_core_grant(core: TimedCore, now: u64) -> None:
    if wants(core.hart, What.COUNT):
        access = core.units.chosen
        agent = Agent.FPU if core.units.arbiter.winner == FLOAT else Agent.CORE
        note_access(core.hart, agent, access.insn.pc, access.address, core.first_port_since, now)


@inline
def note_stream_grant(core: TimedCore, port: u32, now: u64) -> None:
    if wants(core.hart, What.COUNT):
        stream, lane = core.subsystem.streams.lanes[port], core.lanes[port]
        since = lane.since if port else core.first_port_since
        note_access(core.hart, agent_of(stream), stream.active.pc, lane.offset, since, now)
