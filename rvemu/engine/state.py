"""The records that every machine has: harts, in clusters, in one system."""

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Final

from rvemu.engine.float_env import FloatEnv
from rvemu.engine.insn import Insn
from rvemu.engine.problems import Problem
from rvemu.engine.subset import HostFunction, Ref, Span, record, u8, u32, u64
from rvemu.engine.waits import Wait

if TYPE_CHECKING:
    from rvemu.engine.bsp.costs import Supersteps
    from rvemu.engine.bsp.exchange import Exchange
    from rvemu.engine.callout import Call
    from rvemu.engine.card.records import CardHart
    from rvemu.engine.checks.records import CheckedHart
    from rvemu.engine.code import Code
    from rvemu.engine.events import EventLog
    from rvemu.engine.observers.breaks import Breaks
    from rvemu.engine.observers.profile import HartProfile
    from rvemu.engine.snitch.dma import Dma
    from rvemu.engine.snitch.flow import Flow
    from rvemu.engine.snitch.peripherals import Peripherals
    from rvemu.engine.snitch.subsystem import Subsystem
    from rvemu.engine.spin import Spin
    from rvemu.engine.stx.arrays import Arrays
    from rvemu.engine.tile.fpu import TileFpu
    from rvemu.engine.timed.sections import Sections

LOOP_LEVELS: Final = 3


class Stop(IntEnum):
    NONE = 0
    EXIT = 1
    FAULT = 2
    HANG = 3
    HOST = 4  # the host asked for it


class Request(IntEnum):
    """What the engine calls the host for. `System.caller` is the hart."""

    ECALL = 0
    TOHOST = 1
    EVENTS = 2
    SEMIHOSTING = 3
    CALL_OUT = 8
    DEBUG_PRINT = 9


@record
class Region:
    """A stretch of memory."""

    base: u64
    data: Span[u8]
    marks: Span[u32]  # for each 64 bytes, the words whose stores somebody must hear of
    has_marks: bool
    number: u32  # from 1, in the order of mapping


@record
class Csrs:
    mstatus: u32
    mie: u32
    mip: u32
    mtvec: u32
    mscratch: u32
    mepc: u32
    mcause: u32
    mtval: u32
    mseg: u32
    bus_user: Annotated[list[u32], 2]
    printed: u32  # for Request.DEBUG_PRINT
    user_mode: bool
    flags_accessed_before: u64  # the cycle after the last access to fflags; 0 if there was none


@record
class Rules:
    """Where cores differ in what RISC-V leaves open."""

    misa: u32
    pc_mask: u32  # the bits that must be clear in an instruction's address
    misaligned_access: bool  # it works, rather than trapping
    lenient_csrs: bool  # an unknown CSR reads 0, and a write to a read-only one is ignored
    trap_values: bool  # mtval is set, and an access to nothing can be handled
    fpu_always_on: bool
    ecall_to_host: bool  # while no trap handler is installed
    semihosting: bool
    later_csrs: bool  # see snitch/later_csrs.py
    harts_halt: bool  # exit(0) and wfi end only the hart itself


@record
class HardwareLoop:
    counter: u32  # 0 while the loop is not running
    count: u32
    start: u32
    end: u32


@record
class HardwareLoops:
    """See loops.py."""

    end: u32  # of the innermost
    active: u8  # the levels that are running, as bits
    levels: Annotated[list[HardwareLoop], LOOP_LEVELS]


@record
class Hart:
    window: Region  # the memory that it last used
    code: Ref["Code"]
    env: FloatEnv
    hazards: u8  # the concerns (see Insn) that hold now
    must_step: bool  # the fast loop stopped at an instruction that it does not handle
    trapped: bool  # the instruction in hand does not retire
    observed: bool  # an observer needs each instruction, so it stays out of the fast loop
    guarded: bool  # that observer is the checker, which has handlers of its own in the fast loop
    may_be_guarded: bool
    decoupled: bool  # it has a subsystem
    timed: bool
    counted: bool  # its FLOPs and bytes go to its sections
    wait: Wait  # why the instruction in hand must be tried again
    sleep: Wait  # why it runs nothing until it is woken
    pc: u32
    next_pc: u32
    wait_pc: u32
    busy: u32  # the integer registers that await a result, as bits
    id: u32  # its place in System.harts
    mhartid: u32  # what programs and users call it
    wanted: u64  # the kinds of event that are reported, as bits
    cursor: Ref[Insn]  # a guess at the instruction at pc
    retired: u64  # by the integer core
    repeats: u64  # further issues of instructions in a hardware loop's body
    now: u64  # its own clock, if `slot_cycles` is not 0; see timed/clocks.py
    slot_cycles: u32
    reservation: u64  # the address, plus one
    system: Ref["System"]
    cluster: Ref["Cluster"]
    subsystem: Ref["Subsystem"]
    flow: Ref["Flow"]
    dma: Ref["Dma"]
    arrays: Ref["Arrays"]
    tile: Ref["TileFpu"]
    on_card: Ref["CardHart"]
    in_flight: u32  # its requests on a NoC
    sections: Ref["Sections"]
    spin: Ref["Spin"]
    call: Ref["Call"]
    profile: Ref["HartProfile"]
    check: Ref["CheckedHart"]
    logged: u64  # of the wanted kinds, those that go to the log, and those that go to the checker
    heard: u64
    preset: u64  # the registers that the machine sets, as bits: x0 to x31, then f0 to f31
    unwritten: u64  # likewise, those that nothing has; 0 unless the run is checked
    rules: Rules
    csrs: Csrs
    loops: HardwareLoops
    # Any byte is a valid index, so the fast loop checks none.
    x: Annotated[list[u32], 256]
    f: Annotated[list[u64], 256]


@record
class Cluster:
    system: Ref["System"]
    index: u32
    harts: Span[Hart]
    scratchpad: Region
    now: u64  # the cycle, when timed
    has_barrier: bool
    arrived: u32  # harts at the barrier
    code_image: u32  # 0 while its code is what was loaded
    has_dma: bool
    dma: Ref["Dma"]
    peripherals: Ref["Peripherals"]


@record
class AddressMap:
    """Where cluster 0's parts are; each further cluster's are `stride` higher."""

    cluster_base: u64
    cluster_size: u64
    stride: u64  # 0 if a cluster can reach only its own
    alias: u64  # where every cluster also sees its own; 0 if nowhere
    peripherals: u64  # these two are offsets within a cluster
    peripherals_size: u64
    zeros: u64
    zeros_size: u64
    software_interrupts: u64  # 0 if there is no such word
    boot_handler: u32  # the boot ROM's trap handler, which would restart the program; or 0


@record
class System:
    harts: Span[Hart]
    clusters: Span[Cluster]
    codes: Span["Code"]
    main: Region
    nothing: Region  # empty
    map: AddressMap
    loaded_code_start: u32  # where code lies in private memories, which share what is decoded
    loaded_code_end: u32
    tohost: u64  # 0 if the program has none
    host: HostFunction
    caller: u32
    # Timed clusters in several groups; see timed/outbox.py
    has_groups: bool
    is_threaded: bool  # at the moment
    code_is_stale: bool  # other groups have yet to drop what they decoded
    await_earlier: HostFunction  # it returns once the groups before a cluster's have had their turn
    stop: Stop
    halted: u32  # harts
    has_exchange: bool
    exchange: Ref["Exchange"]
    supersteps: Ref["Supersteps"]
    fault: Problem
    warnings: Span[Problem]
    warning_count: u32
    events: Ref["EventLog"]
    breaks: Ref["Breaks"]
    is_checked: bool
    listener: Callable[[Hart, u8, u8, u32, u64, u64, u64], None]  # these two are the checker's
    guard: Callable[[Insn, bool], u64]
    changes: u64  # counts what a polling loop might be waiting for
    bulk_work: u64  # done outside instructions since the host last called, in their worth
    turn: u32  # the hart that runs next, untimed
    idle_turns: u32
    shuffle: u64  # the state of the generator that deals out turns; 0 if they go round in order
