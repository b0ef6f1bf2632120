"""The store of decoded blocks that cores of one kind share."""

from typing import TYPE_CHECKING, Final

from rvemu.engine.insn import NO_ADDRESS, Insn
from rvemu.engine.state import System
from rvemu.engine.subset import Span, cold, inline, record, u8, u32

if TYPE_CHECKING:
    from rvemu.engine.decode import Pattern
    from rvemu.engine.snitch.unrolling import Unrolled
    from rvemu.engine.tally import Tally

INDEX_SIZE: Final = 1 << 16


@record
class Code:
    patterns: Span["Pattern"]
    insns: Span[Insn]  # item 0 is at no address, so a link to it is never followed
    used: u32
    index: Span[u32]  # by address: where its block may start
    loop_ends: Span[u8]  # by address, likewise: whether a hardware loop may end there
    unrolled: Span["Unrolled"]  # empty unless the cores have FREP
    unrolled_count: u32
    scratch: Insn  # for looking at a word outside any block
    image: u32  # which clusters' code this is; see Cluster.code_image
    tallies: Span["Tally"]  # beside `insns`; empty unless harts are counted
    extra_slots: Span[u8]  # by row of the table: the issue slots it takes beyond one


@inline
def index_slot(pc: u32) -> u32:
    return pc >> 1 & INDEX_SIZE - 1


@inline
def guess_block(code: Code, pc: u32) -> Insn:
    """The block at `pc`, if its own pc says that it is."""
    return code.insns[code.index[index_slot(pc)]]


@cold
def forget(code: Code) -> None:
    """Drop every block. Links, cursors and the index all test an instruction's pc before use."""
    for insn in code.insns[0 : code.used]:
        insn.pc = NO_ADDRESS
    code.used, code.unrolled_count = 1, 0


@cold
def forget_all(system: System) -> None:
    for code in system.codes:
        forget(code)
