"""The untimed loop: harts take turns, each running until it must wait."""

from typing import Final

from rvemu.engine import barrier, shuffle, spin
from rvemu.engine.bsp import sync
from rvemu.engine.card.landing import land_all
from rvemu.engine.code import index_slot
from rvemu.engine.csr import fpu_is_on
from rvemu.engine.events import What, wants
from rvemu.engine.execute import execute
from rvemu.engine.fetch import LONGEST_BLOCK, block_at, fetch, use_own_code
from rvemu.engine.insn import ALWAYS, FPU_IS_BUSY, FRM_IS_UNUSUAL, NO_FLOW, STREAMS_ARE_ON, Kind
from rvemu.engine.loops import go_round
from rvemu.engine.native import entry
from rvemu.engine.observers.block_profile import account_block
from rvemu.engine.observers.breaks import must_stop
from rvemu.engine.snitch import dma, flow, untimed
from rvemu.engine.state import Hart, Stop, System
from rvemu.engine.subset import i64, inline, u32, u64
from rvemu.engine.tally import count_instruction, credit
from rvemu.engine.traps import interrupt_is_pending, take_interrupt
from rvemu.engine.waits import Wait

# In instructions
SHORTEST_TURN: Final = 512
LONGEST_TURN: Final = 1 << 20
LONGEST_CHAIN: Final = 8192  # this bounds the stack, should tail calls stay calls
MOST_BULK_WORK: Final = 1 << 20  # before the host gets a chance to interrupt


@inline
def executed(hart: Hart) -> u64:
    return u64(hart.retired + hart.repeats)


@inline
def can_run(hart: Hart) -> bool:
    if interrupt_is_pending(hart):
        take_interrupt(hart)
    return hart.sleep == Wait.NOTHING and hart.system.stop == Stop.NONE


def step(hart: Hart) -> bool:
    """Run one instruction; say whether it retired or trapped, rather than having to wait."""
    insn = fetch(hart)
    hart.wait, before, pc = Wait.NOTHING, hart.retired, hart.pc
    if hart.slot_cycles:
        hart.cluster.now = hart.now  # for mcycle and for events
    if hart.decoupled:
        untimed.step(hart, insn)
    else:
        execute(hart, insn)
    if hart.wait != Wait.NOTHING:
        hart.wait_pc = hart.pc
        return False
    if hart.retired != before:
        count_instruction(hart, insn, pc)
        if hart.loops.active and insn.kind not in (Kind.BRANCH, Kind.JUMP):
            hart.pc = go_round(hart.loops, hart.pc)
    if hart.sleep == Wait.BARRIER and barrier.all_have_arrived(hart.cluster):
        barrier.release(hart.cluster)
        hart.system.changes += 1
    if hart.sleep != Wait.NOTHING and hart.system.has_exchange:
        sync.worker_stopped(hart.system)
    return True


def run_fast(hart: Hart, allowance: i64) -> None:
    """Run the fast loop. It looks at the allowance only between blocks."""
    hart.hazards = ALWAYS | (0 if fpu_is_on(hart) else FPU_IS_BUSY | NO_FLOW)
    hart.hazards |= untimed.hazards(hart) if hart.decoupled else 0
    hart.hazards |= FRM_IS_UNUSUAL if hart.env.frm else 0
    hart.must_step, hart.wait = False, Wait.NOTHING
    if hart.counted:
        _chain_by_blocks(hart, allowance)
        return
    block = block_at(hart, hart.pc)
    if hart.hazards & STREAMS_ARE_ON:
        flow.begin(hart)
    left = block.run(hart, block, allowance)
    hart.retired += allowance - left
    if hart.hazards & STREAMS_ARE_ON:
        flow.end(hart)


def _chain_by_blocks(hart: Hart, allowance: i64) -> None:
    """With no allowance, the fast loop comes back at the first exit from a block."""
    code, last = hart.code, hart.retired + allowance
    while hart.retired < last and not hart.must_step:
        block = block_at(hart, hart.pc)
        first = code.index[index_slot(hart.pc)]
        length = u32(-block.run(hart, block, 0))
        if wants(hart, What.COUNT):
            account_block(hart, first, length)
        credit(hart, code.tallies[first + length])
        hart.retired += length


def advance(hart: Hart, budget: u32) -> u64:
    """Run until the hart must wait, or for `budget` instructions; give how many it ran.

    A trap counts as one. The repetitions of a hardware loop may overshoot the budget.
    """
    use_own_code(hart)
    start = executed(hart)
    traps: u32 = 0
    while can_run(hart):
        left = i64(budget - traps - (executed(hart) - start))
        if left <= 0 or hart.system.bulk_work > MOST_BULK_WORK:
            break
        hindered = hart.decoupled and untimed.core_is_hindered(hart)
        if left > LONGEST_BLOCK and (hart.guarded or not hart.observed) and not hindered:
            run_fast(hart, i64(min(left - LONGEST_BLOCK, LONGEST_CHAIN)))
            if not hart.must_step:
                continue
        if wants(hart, What.BREAK) and must_stop(hart):
            break
        before = hart.retired
        if not step(hart):
            break
        traps = u32(traps + int(hart.retired == before))
    return u64(executed(hart) - start + traps)


def _is_polling(hart: Hart, budget: u32) -> bool:
    """Step the hart, to see whether it comes round again with nothing changed."""
    changes = hart.system.changes
    spin.remember(hart)
    steps = min(budget, spin.steps_of_look(hart.spin))
    last = executed(hart) + steps
    for _ in range(steps):
        if executed(hart) >= last or advance(hart, 1) == 0 or hart.system.changes != changes:
            return False
        if spin.is_as_remembered(hart) and hart.sleep == Wait.NOTHING:
            return True
    return False


def take_turn(hart: Hart, budget: u32) -> tuple[u64, bool]:
    """Give the work done, and whether the hart got anywhere."""
    watch = hart.spin
    if watch.polling or watch.suspect:
        before = executed(hart)
        watch.polling, watch.suspect = _is_polling(hart, budget), False
        if watch.polling:
            hart.wait, hart.wait_pc, watch.turn_length = Wait.POLLING, hart.pc, 0
        return u64(executed(hart) - before), not watch.polling
    length = max(watch.turn_length, SHORTEST_TURN)
    done = advance(hart, min(budget, length))
    watch.suspect = done >= min(budget, length)
    watch.turn_length = min(2 * length, LONGEST_TURN) if watch.suspect else length
    watch.work += done
    if not watch.suspect:
        watch.work = watch.long_look = 0
    return done, done != 0


@entry
def run_untimed(system: System, budget: u32) -> None:
    """Run about `budget` instructions, or until the system stops."""
    left: i64 = budget
    while left > 0 and system.stop == Stop.NONE:
        changes = system.changes
        hart = system.harts[system.turn]
        done, progressed = take_turn(hart, shuffle.budget(hart, u32(left)))
        system.turn = shuffle.next_turn(system, progressed)
        system.idle_turns = 0 if progressed or system.changes != changes else system.idle_turns + 1
        if system.idle_turns >= len(system.harts) and system.stop == Stop.NONE:
            system.idle_turns = 0
            if not _land_transfers(system):
                system.stop = Stop.HANG
        elif progressed and shuffle.lands_early(system):
            _land_transfers(system)
        left = i64(left - done)
        if system.bulk_work > MOST_BULK_WORK:
            break
    system.bulk_work = 0


def _land_transfers(system: System) -> bool:
    """Nothing else can run, so let the transfers move. Say whether there were any."""
    moved = land_all(system, MOST_BULK_WORK)
    for cluster in system.clusters:
        if cluster.has_dma and dma.land(cluster.dma):
            moved = True
    return moved


@entry
def instructions_executed(system: System) -> u64:
    total: u64 = 0
    for hart in system.harts:
        total = u64(total + executed(hart))
    return total
