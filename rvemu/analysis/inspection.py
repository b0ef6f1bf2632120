"""The state of a hart's units in words, for a debugger. A new unit is a row of `TOPICS`."""

from collections.abc import Callable, Iterator

from rvemu.analysis.places import Places
from rvemu.engine.card.buffers import filled
from rvemu.engine.card.records import READS, WRITES
from rvemu.engine.queue import slot
from rvemu.engine.snitch import streams
from rvemu.engine.snitch.sequencer import current_loop
from rvemu.engine.state import Hart
from rvemu.engine.subset import from_double_bits
from rvemu.engine.tile.fpu import BankState
from rvemu.engine.waits import Wait
from rvemu.machines.build import Engine
from rvemu_asm.registers import FLOAT_NAMES

Topic = Callable[[Engine, Hart, Places], Iterator[str]]


def _words(wait: Wait) -> str:
    return Wait(wait).name.lower().replace("_", " ")


def standing(hart: Hart) -> str:
    wait = hart.sleep or hart.wait
    return "finished" if wait == Wait.FINISHED else f"waits: {_words(wait)}" if wait else "runs"


def _harts(engine: Engine, hart: Hart, places: Places) -> Iterator[str]:
    """where each hart is, and what it waits for"""
    clock = f", cycle {hart.now if hart.slot_cycles else hart.cluster.now}" * engine.timed
    line = places.line(hart.wait_pc if hart.sleep or hart.wait else hart.pc)
    yield f"{standing(hart)}, at {line}, after {hart.retired + hart.repeats} instructions{clock}"


def _job(job: streams.Job, base: int, mask: int, places: Places) -> str:
    start = places.address(base + (job.status & mask))
    verb = "writes" if job.status & streams.WRITES else "reads"
    if job.status & streams.INDIRECT:
        pattern = (
            f"from {places.address(base + job.index_base)}, "
            f"by {8 * streams.index_size(job)}-bit indices at {start}"
        )
    else:
        axes = 1 + (job.status >> streams.DIMENSIONS_AT & 3)
        strides = [(stride + mask // 2 + 1 & mask) - mask // 2 - 1 for stride in job.strides[:axes]]
        counts = [bound + 1 for bound in job.bounds[:axes]]
        pattern = f"from {start}, with counts {counts} and strides {strides}"
    repeat = f", each {job.repeat + 1} times" * bool(job.repeat)
    launch = f"launched at {places.line(job.pc)}"
    return f"{verb} {streams.elements(job)} elements {pattern}{repeat}; {launch}"


def _streams(engine: Engine, hart: Hart, places: Places) -> Iterator[str]:
    """each stream's job, its progress and its queue"""
    if not hart.decoupled:
        return
    unit, base = hart.subsystem.streams, hart.cluster.scratchpad.base
    for stream in unit.lanes:
        if stream.launched or stream.pending:
            state = "running" if stream.running else "idle"
            switch = "enabled" if unit.enabled >> stream.number & 1 else "disabled"
            progress = f"{stream.used} of the {stream.launched} elements so far launched are used"
            yield f"stream {stream.number}: {state}, {switch}; {progress}"
            yield f"  job: {_job(stream.active, base, unit.address_mask, places)}"
            if stream.pending:
                yield f"  next: {_job(stream.shadow, base, unit.address_mask, places)}"
            queued = (stream.data[slot(stream.queue, n)] for n in range(stream.queue.count))
            yield f"  queue: {[from_double_bits(bits) for bits in queued]}"


def _fpu(engine: Engine, hart: Hart, places: Places) -> Iterator[str]:
    """what has been handed over and has not issued, and the loops"""
    for level, each in enumerate(hart.loops.levels):
        if hart.loops.active >> level & 1:
            yield f"loop {level} from {places.line(each.start)}: {each.counter} of {each.count}"
    if not hart.decoupled:
        return
    subsystem, sequencer = hart.subsystem, hart.subsystem.sequencer
    if sequencer.loops.count:
        loop = current_loop(sequencer)
        count = f"{sequencer.iteration + 1} of {loop.last_iteration + 1}"
        yield f"the FREP at {places.line(loop.pc)} is in iteration {count}"
    for name, queue, entries in (
        ("in the sequencer", sequencer.ring, sequencer.entries),
        ("in the offload queue", subsystem.offloads, subsystem.entries),
    ):
        for insn in (entries[slot(queue, n)].insn for n in range(queue.count)):
            result = f", for {FLOAT_NAMES[insn.fd]}" if insn.fd < len(FLOAT_NAMES) else ""
            yield f"{name}: {places.line(insn.pc)}{result}"
    if sequencer.ring.count and subsystem.fpu_wait not in (Wait.NOTHING, Wait.NO_WORK):
        yield f"the FPU waits: {_words(subsystem.fpu_wait)}"


def _transfers(engine: Engine, hart: Hart, places: Places) -> Iterator[str]:
    """the DMA's queue, and requests on the NoC"""
    if hart.cluster.has_dma and (dma := hart.cluster.dma).hart.id == hart.id:
        yield f"{dma.finished_count} of {dma.started_count} transfers have ended"
        for job in (dma.jobs[slot(dma.queue, n)] for n in range(dma.queue.count)):
            ends = f"from {places.address(job.source)} to {places.address(job.destination)}"
            yield f"  {job.rows} x {job.size} bytes {ends}; started at {places.line(job.pc)}"
    for direction, name in ((READS, "reads"), (WRITES, "writes")) if engine.spec.card else ():
        if (flight := hart.on_card.in_flight[direction]).count:
            first = flight.requests[0]
            following = f"{first.size} bytes, started at {places.line(first.pc)}"
            yield f"{flight.count} {name} are in flight; the next to land has {following}"


def _buffers(engine: Engine, hart: Hart, places: Places) -> Iterator[str]:
    """a core's circular buffers and its banks of tiles, under its first hart"""
    if hart.id % len(engine.roles):
        return
    for number, buffer in enumerate(hart.on_card.core.buffers if engine.spec.card else ()):
        if buffer.pages:
            users = "".join(
                f"; {role} hart {engine.harts[owner - 1].mhartid}, last at {places.line(pc)}"
                for role, owner, pc in zip(
                    ("producer", "consumer"), buffer.owners, buffer.owner_pcs, strict=True
                )
                if owner
            )
            yield (
                f"buffer {number}: {filled(buffer)} of {buffer.pages} pages of {buffer.page_bytes} "
                f"bytes at {places.address(buffer.base)} are filled"
            )
            yield f"  {buffer.pushed} pushed, {buffer.popped} popped{users}"
    if "xtile" in engine.extensions_of(hart):
        yield "tile banks: " + ", ".join(BankState(bank).name.lower() for bank in hart.tile.states)


TOPICS: dict[str, Topic] = {
    "harts": _harts,
    "streams": _streams,
    "fpu": _fpu,
    "transfers": _transfers,
    "buffers": _buffers,
}
