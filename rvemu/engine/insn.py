"""A decoded instruction."""

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Final

from rvemu.engine.subset import Ref, i64, record, u8, u16, u32

if TYPE_CHECKING:
    from rvemu.engine.state import Hart

SPARE: Final = 32  # a register that nothing reads; it stands for x0 as a result, and for none
NO_ADDRESS: Final = 1  # no instruction is at an odd address


class Kind(IntEnum):
    """What the loops do with a meaning's result."""

    COMPUTE = 0  # it goes to rd or fd
    BRANCH = 1  # it says whether to go to the label
    JUMP = 2  # it is where to go; rd gets the return address
    LOAD = 3  # the meaning turns the `value` in memory into the register's
    STORE = 4  # it is the value to store
    ATOMIC = 5  # the meaning turns the `value` in memory into the one to put back; rd gets the old
    RESERVE = 6  # rd gets the value in memory, which is then watched
    CONDITIONAL = 7  # it is the value to store, if the watch still holds; rd says whether it failed
    ILLEGAL = 8  # no instruction of this core
    UNFETCHABLE = 9  # no memory at this address


class Unit(IntEnum):
    """The part of a core that carries an instruction out."""

    ALU = 0
    MEMORY = 1
    FENCE = 2
    # From here on, a decoupled core hands the instruction over and carries on.
    MULTIPLIER = 3
    DIVIDER = 4
    STREAM_CONFIG = 5
    DMA = 6
    # From here on, the floating-point subsystem.
    SEQUENCER = 7
    STREAM_SWITCH = 8
    FP_MEMORY = 9
    FP_FMA = 10  # add, multiply and multiply-add
    FP_SIMPLE_32 = 11  # signs, min and max, compares, class and moves, up to 32 bits
    FP_SIMPLE_64 = 12
    FP_CONVERT = 13
    FP_DIVIDE = 14
    FP_DOT = 15  # sums and dot products of packed values
    FP_CUSTOM = 16  # users' instructions, each with its own latency


# Why a floating-point instruction may be unfit for the fast loop, as bits.
FPU_IS_BUSY: Final = 1  # off, behind the integer core, or streaming while NO_FLOW holds
FRM_IS_UNUSUAL: Final = 2
ALWAYS: Final = 4
STREAMS_ARE_ON: Final = 8
NO_FLOW: Final = 16  # streams and FREP must go by way of the offload queue


@record
class Insn:
    run: Callable[["Hart", "Insn", i64], i64]  # its handler in the fast loop
    target: Ref["Insn"]  # the block that it last jumped to
    imm: u32
    pc: u32
    word: u32
    prediction: u32  # the line that an L0 cache prefetches from here; 0 until that is asked
    needs: u32  # the integer registers that must not be awaiting a result, as bits
    op: u16  # its row in the table
    unrolled: u16  # for a FREP: its place in Code.unrolled
    position: u8  # how many instructions of its block come before it
    length: u8
    rd: u8
    rs1: u8  # integer sources that it lacks are x0
    rs2: u8
    rs3: u8  # rd, if that is a source too
    fd: u8
    fs1: u8  # floating-point sources that it lacks are SPARE
    fs2: u8
    fs3: u8  # fd, if that is a source too
    rm: u8
    kind: Kind
    unit: Unit
    width: u8  # 0 if it is known only at run time
    registers: u8  # that an access moves
    concerns: u8  # the reasons above that apply to it
    float_places: u8  # which of the four register places hold nothing but an f register
    touches_integers: bool  # a floating-point instruction with an integer operand or result
    flops: u8
    latency: u8  # of a user's instruction; 0 if it is its unit's
    has_rd: bool  # even if it is x0
    post_increments: bool
    body_is_checked: bool  # of a hardware loop
