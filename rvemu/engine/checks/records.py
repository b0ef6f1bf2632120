"""What the checker remembers: of each hart, of each eight bytes of memory, and of what it found."""

from enum import IntEnum
from typing import Annotated, Final

from rvemu.engine.card.records import BUFFERS
from rvemu.engine.queue import SLOTS
from rvemu.engine.snitch.streams import STREAMS
from rvemu.engine.subset import Ref, Span, inline, record, u8, u16, u32, u64

UNITS: Final = 8  # room for each hart's Agents
GRANULE: Final = 8
REGISTERS: Final = 64  # x0 to x31, then f0 to f31
RECENT_TRANSFERS: Final = 256
RECENT_JOBS: Final = 8
GENERATIONS: Final = 8
SPARE_FOOTPRINTS: Final = 1 << 24  # that any granule may use
RECENT_RELEASES: Final = 16

# A stamp says who made an access and when: a tick of the hart, an actor, and a mask of bytes.
BYTES: Final = 0xFF
ACTOR_AT: Final = 8
TICK_AT: Final = 26
MOST_ACTORS: Final = 1 << TICK_AT - ACTOR_AT
ACTOR_BITS: Final = MOST_ACTORS - 1 << ACTOR_AT

# A granule's state. Its low byte says which bytes have been written.
CODE_AT: Final = 8  # a bit for each halfword
SIGNAL_AT: Final = 12  # a bit for each word that harts synchronise by


class Verdict(IntEnum):
    ORDERED = 0
    UNFENCED = 1  # in program order, but the core did not wait for its FPU or its stream
    UNAWAITED = 2  # in program order, but the core did not wait for its transfer
    RACE = 3


@record
class Footprint:
    stamp: u64
    pc: u32
    next: u32  # in Checker.spare; 0 ends the list


@record
class ShadowCell:
    """The accesses that a later one could conflict with. Each list has its newest in place."""

    write: Footprint
    read: Footprint


@record
class ShadowMemory:
    number: u32  # its Region's
    base: u64
    size: u64
    first_spare: u32  # in a scratchpad each granule has a spare of its own, next to its neighbours'
    cells: Span[ShadowCell]
    states: Span[u16]
    origins: Span[u64]  # for each word that a copy wrote: the actor and the pc that computed it


@record
class VectorClock:
    """For each actor, the last tick that is known to be over. See clocks.py."""

    ticks: Span[u64]  # of the actors at home
    home: u32  # a cluster
    generation: u64  # of that cluster's News; 0 if it knows nothing of the others


@record
class WideClock:
    ticks: Span[u64]  # of all actors
    version: u64  # no other has had it


@record
class News:
    """What a cluster has learnt of the others."""

    ticks: Span[u64]  # of all actors, for each of the last few generations
    latest: u64
    version: u64  # of the WideClock that the latest came from


@record
class KeyedClock:
    key: u64  # 0 while it is free
    clock: VectorClock
    wide: u32  # once another cluster has used it, the WideClock that stands for it, from 1


@record
class Sighting:
    """The first time that a mistake was seen at one instruction, or at one pair of them."""

    code: u32  # from `problem`
    times: u64
    actor: u32
    pc: u32
    other_actor: u32
    other_pc: u32
    region: u32
    numbers: Annotated[list[u64], 4]


@record
class Novices:
    """The harts that share some decoded code, and the registers that any has yet to write."""

    registers: u64
    counts: Annotated[list[u32], REGISTERS]


@record
class JobTicks:
    launch_tick: u64
    first_tick: u64  # its accesses count on from here
    last_tick: u64


@record
class JobUses:
    """Which of a stream's uses, counted over the whole run, one job provides for."""

    pc: u32
    begin: u64
    end: u64


@record
class CheckedStream:
    tick: u64  # of its latest access
    current: JobTicks
    next: JobTicks
    position: u32  # how far an open batch has been checked; these two hold while that is not 0
    opened_at: u64
    consumed: u64
    jobs: u32
    abandoned_at: u32  # where streams were switched off, with this job half used
    abandoned: JobUses
    recent: Annotated[list[JobUses], RECENT_JOBS]
    fetched: Annotated[list[u64], SLOTS]  # the tick of each element in its queue
    kept: Annotated[list[u64], SLOTS]  # the same, while a batch is being closed


@record
class FpuProgress:
    """How far a core's FPU and streams had come at some moment, in ticks."""

    fpu: u64
    streams: Annotated[list[u64], STREAMS]


@record
class CheckedHart:
    checker: Ref["Checker"]
    near: Ref[ShadowMemory]  # its scratchpad's
    main: Ref[ShadowMemory]
    novices: Ref[Novices]
    tick: u64
    actor: u32  # its core's; its other units follow
    first_actor: u32  # of its cluster
    clock: VectorClock
    far: Span[u64]  # that clock's generation
    owes_release: bool  # an atomic is on its way that did not seem to change anything
    releases: u32
    release_ticks: Annotated[list[u64], RECENT_RELEASES]
    release_pcs: Annotated[list[u32], RECENT_RELEASES]
    slept: bool  # in wfi
    fence_register: u32  # as a bit: an FP result that the core has yet to wait for
    status_register: u32  # likewise, a transfer's id that it has yet to compare
    status_id: u32
    status_count: u64  # of the transfers that had ended when that was read
    awaited_at: u32  # where it last compared an id, if it has started no transfer since
    abandoned: u32  # streams, as bits
    ordered_write: u64  # a stamp that was last found to be over
    fpu_tick: u64  # of the instruction that its FPU issued last
    at_fence: FpuProgress
    at_last_store: Annotated[list[FpuProgress], STREAMS]
    streams: Annotated[list[CheckedStream], STREAMS]
    pages_taken: Annotated[list[u64], 2 * BUFFERS]  # the totals that it has waited for, or reserved
    last_transfer: Annotated[list[Footprint], UNITS]
    transfers: Annotated[list[u64], RECENT_TRANSFERS]  # their ticks, by serial number


@record
class Checker:
    settled: u64  # everything up to this tick is over, on all harts
    shadows: Span[ShadowMemory]  # by Region.number
    spare: Span[Footprint]  # item 0 is never used
    spare_used: u32
    first_free: u32
    dice: u32
    cluster_actors: u32
    wide_actors: u32  # all; or 0 if there is one cluster, or they meet only in a global sync
    news: Span[News]  # by cluster
    wide_clocks: Span[WideClock]
    wide_ticks: Span[u64]
    wide_used: u32
    keys: Span[KeyedClock]
    key_ticks: Span[u64]
    keys_used: u32
    versions: u64
    sightings: Span[Sighting]  # in the order seen
    sighting_count: u32
    sighting_index: Span[u16]  # a hash table of their numbers, from 1
    has_run: bool


@inline
def stamp_of(tick: u64, actor: u32) -> u64:
    return u64(tick << TICK_AT | actor << ACTOR_AT)


@inline
def tick_of(stamp: u64) -> u64:
    return stamp >> TICK_AT


@inline
def actor_of(stamp: u64) -> u32:
    return (stamp & ACTOR_BITS) >> ACTOR_AT


@inline
def unit_of(stamp: u64) -> u8:
    return actor_of(stamp) % UNITS


@inline
def now(watch: CheckedHart, unit: u8) -> u64:
    """The stamp for what one of a hart's units does at this point of the hart's program."""
    return stamp_of(watch.tick, u32(watch.actor + unit))
