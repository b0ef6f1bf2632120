"""A decoupled core waits because its FPU, a stream, an FREP or the DMA does."""

from collections.abc import Iterator, Sequence

from rvemu.analysis.code import Instruction
from rvemu.analysis.hangs.scene import Blame, Explainer, Scene, Standing
from rvemu.analysis.reports import Note, counted
from rvemu.engine.insn import Unit
from rvemu.engine.queue import slot
from rvemu.engine.snitch import dma
from rvemu.engine.snitch.sequencer import current_loop, is_looping
from rvemu.engine.snitch.streams import (
    ALL_STREAMS,
    DIMENSIONS_AT,
    FOLLOWING_STREAM,
    INDIRECT,
    STREAMS,
    Role,
    Stream,
    has_element,
    takes_result,
)
from rvemu.engine.snitch.subsystem import head
from rvemu.engine.state import Hart
from rvemu.engine.waits import Wait

_NOT_A_TEMPORARY = "while streams are enabled, f0 to f2 (ft0 to ft2) are streams and nothing else"
_ONE_LESS = "a stream's bound and an FREP's register are both one less than the count"


def _own(pc: int, awaited: str, cause: str, notes: Sequence[Note], *hints: str) -> Standing:
    return Standing(pc, awaited, cause, (), tuple(notes), hints, Blame.OWN_FAULT)


def _core(scene: Scene, hart: Hart) -> Standing:
    """The core is held up by something that it has handed over."""
    fpu, blocked = stuck_fpu(scene, hart), _blocked_configuration(scene, hart)
    if fpu and blocked:
        notes = (*fpu.notes, Note(blocked.pc, "meanwhile this cannot go on"), *blocked.notes)
        return fpu._replace(notes=notes, hints=(*fpu.hints, blocked.cause))
    return fpu or blocked or Standing(hart.wait_pc, "an instruction that it has handed over")


def stuck_fpu(scene: Scene, hart: Hart) -> Standing | None:
    if not hart.decoupled:
        return None
    subsystem = hart.subsystem
    stream, pc = subsystem.streams.lanes[subsystem.fpu_wait_stream], subsystem.fpu_wait_pc
    if subsystem.fpu_wait == Wait.STREAM_ELEMENT and not has_element(stream):
        return _undelivered(scene, hart, stream, pc) or _starved(scene, hart, stream, pc)
    if subsystem.fpu_wait == Wait.STREAM_ROOM and not takes_result(stream):
        return _undelivered(scene, hart, stream, pc) or _overfull(scene, hart, stream, pc)
    if subsystem.fpu_wait == Wait.STREAM_TOKEN:
        loop = current_loop(subsystem.sequencer).pc
        cause = "streams 0 and 1 have not both been launched to lead one"
        hint = "with bit 31 set, an FREP runs until an intersection or a union ends"
        return _own(loop, "an intersection or a union", cause, (), hint)
    return _broken_body(scene, hart)


def _launch(scene: Scene, stream: Stream) -> str:
    """`with 64 elements at f.s:3`"""
    job = stream.active
    uses = 1 if stream.job_writes else job.repeat + 1
    text = counted(stream.job_uses // uses, "element") + f", each used {uses} times," * (uses > 1)
    return f"with {text} at {scene.places.line(job.pc, in_full=True)}"


def job_notes(scene: Scene, hart: Hart, stream: Stream) -> Iterator[Note]:
    """The lines that made a stream's latest job as long as it is."""
    job = stream.active
    dimensions = 1 if job.status & INDIRECT else 1 + (job.status >> DIMENSIONS_AT & 3)
    for dimension in range(dimensions):
        name = f"bound {dimension}" if dimensions > 1 else "the bound"
        if pc := stream.bound_pcs[dimension]:
            yield from _set_here(
                scene, hart, pc, f"{name} of stream {stream.number}", job.bounds[dimension]
            )
        else:
            yield Note(job.pc, f"{name} was never set, so it is 0 at the launch")


def _set_here(scene: Scene, hart: Hart, pc: int, what: str, value: int) -> list[Note]:
    return scene.code(hart).notes_on(pc, f"{what} is {value}")


def _loop_notes(scene: Scene, hart: Hart) -> Iterator[Note]:
    sequencer = hart.subsystem.sequencer
    if is_looping(sequencer) and not (loop := current_loop(sequencer)).by_stream:
        what = f"this FREP is in pass {sequencer.iteration + 1}, and its count"
        yield from _set_here(scene, hart, loop.pc, what, loop.last_iteration + 1)


def _undelivered(scene: Scene, hart: Hart, stream: Stream, pc: int) -> Standing | None:
    """Jobs that the hardware accepts and never serves."""
    job, number = stream.active, stream.number
    if not stream.running:
        return None
    launch, notes = scene.places.line(job.pc, in_full=True), [Note(job.pc, "the launch")]
    if job.role != Role.ALONE:
        cause = f"it was launched at {launch} as part of an intersection or a union, which is stuck"
        hint = "streams 0 and 1 must both lead, and only an FREP with bit 31 set takes their tokens"
        return _own(pc, f"stream {number}", cause, notes, hint)
    if stream.indirect and number == FOLLOWING_STREAM:
        cause = f"it was launched at {launch} as an indirect stream, and stream 2 cannot be one"
        return _own(pc, f"stream {number}", cause, notes, "only streams 0 and 1 follow indices")
    return None


def _starved(scene: Scene, hart: Hart, stream: Stream, pc: int) -> Standing:
    number, launch = stream.number, stream.active.pc
    if not stream.launched:
        cause = "the stream was never launched"
        writer = scene.code(hart).setter(pc, number, "fd")
        notes = [Note(writer.pc, f"this was meant to set f{number}")] if writer else []
        return _own(pc, f"an element of stream {number}", cause, notes, _NOT_A_TEMPORARY)
    if stream.writing:
        cause = f"the stream was launched to write, at {scene.places.line(launch, in_full=True)}"
        hint = "a stream either reads or writes; keep a running value in a register from f3 up"
        return _own(pc, f"an element of stream {number}", cause, [Note(launch, "the launch")], hint)
    element = stream.job_uses // (stream.active.repeat + 1) + 1
    notes = [*job_notes(scene, hart, stream), *_loop_notes(scene, hart)]
    cause = f"the stream was launched {_launch(scene, stream)}"
    hint = _ONE_LESS if is_looping(hart.subsystem.sequencer) else _NOT_A_TEMPORARY
    return _own(pc, f"element {element} of stream {number}", cause, notes, hint)


def _overfull(scene: Scene, hart: Hart, stream: Stream, pc: int) -> Standing:
    awaited, launch = f"stream {stream.number} to take a result", stream.active.pc
    if not stream.launched:
        return _own(pc, awaited, "the stream was never launched", (), _NOT_A_TEMPORARY)
    if not stream.writing:
        cause = f"the stream was launched to read, at {scene.places.line(launch, in_full=True)}"
        return _own(pc, awaited, cause, [Note(launch, "the launch")], _NOT_A_TEMPORARY)
    cause = (
        f"the stream was launched {_launch(scene, stream)}, "
        f"and {counted(stream.queue.count, 'result')} too many already fill its queue"
    )
    notes = [*job_notes(scene, hart, stream), *_loop_notes(scene, hart)]
    return _own(pc, awaited, cause, notes, _ONE_LESS)


def _lacking(hart: Hart) -> tuple[int, int, int] | None:
    """An FREP whose body is not whole: its pc, the length it counts, and what it has been given."""
    sequencer = hart.subsystem.sequencer
    for position in range(sequencer.loops.count):
        loop = sequencer.descriptors[slot(sequencer.loops, position)]
        given = sequencer.freed + sequencer.ring.count - loop.start & 0xFFFFFFFF
        if given <= loop.last_index:
            return loop.pc, loop.last_index + 1, given
    return None


def _broken_body(scene: Scene, hart: Hart) -> Standing | None:
    subsystem, lacking = hart.subsystem, _lacking(hart)
    if not lacking or not subsystem.offloads.count or subsystem.head_wait != Wait.FP_BACKLOG:
        return None
    (loop, length, given), pc = lacking, head(subsystem).insn.pc
    cause = (
        f"the FREP at {scene.places.line(loop, in_full=True)} counts "
        f"{counted(length, 'instruction')} as its body and has had {given}, "
        "and this one cannot be part of a body"
    )
    hint = (
        "a body holds only FP instructions with no integer operand or result, and FP loads and "
        "stores; shorten the FREP, or move this instruction out of it"
    )
    return _own(pc, "an FREP to end", cause, [Note(loop, "the FREP")], hint)


def _blocked_configuration(scene: Scene, hart: Hart) -> Standing | None:
    subsystem = hart.subsystem
    if not subsystem.offloads.count or (entry := head(subsystem)).insn.unit != Unit.STREAM_CONFIG:
        return None
    address = (entry.b or entry.insn.imm) & 31
    for stream in subsystem.streams.lanes:
        if stream.pending and address in (stream.number, ALL_STREAMS):
            cause = (
                f"its launch at {scene.places.line(stream.shadow.pc, in_full=True)} is queued "
                f"behind the job launched {_launch(scene, stream)}, of which {_progress(stream)}"
            )
            hint = (
                "a stream holds one running job and one launch, and takes no write until the "
                "first has ended: use that job up before this line, or shorten it"
            )
            notes = [Note(stream.shadow.pc, "the queued launch"), *job_notes(scene, hart, stream)]
            awaited = f"stream {stream.number} to take a configuration"
            return _own(entry.insn.pc, awaited, cause, notes, hint)
    return None


def _progress(stream: Stream) -> str:
    done = max(stream.used - (stream.launched - stream.job_uses), 0)
    verb = "written" if stream.job_writes else "read"
    return f"only {done} {'was' if done == 1 else 'were'} {verb}" if done else f"none was {verb}"


def polled_unit(
    scene: Scene, hart: Hart, read: Instruction, loop: Sequence[Instruction]
) -> Standing | None:
    """If an instruction of a polling loop reads a stream's or the DMA's status."""
    if read.mnemonic.startswith("scfgr"):
        number = read.fields.get("config", hart.x[read.fields.get("rs2", 0)]) & 31
        if number >= STREAMS:
            return None
        stream = hart.subsystem.streams.lanes[number]
        awaited = f"stream {number} to be done"
        if not stream.running:
            cause = "it is done already, and bit 31 of its status is set"
            return _own(loop[-1].pc, f"the status of stream {number} to change", cause, ())
        cause = f"the stream was launched {_launch(scene, stream)}, of which {_progress(stream)}"
        return _undelivered(scene, hart, stream, read.pc) or _own(
            read.pc, awaited, cause, list(job_notes(scene, hart, stream)), _ONE_LESS
        )
    if read.mnemonic.startswith("dmstat"):
        return _polled_dma(scene, hart, read, loop[-1])
    return None


def _polled_dma(scene: Scene, hart: Hart, read: Instruction, branch: Instruction) -> Standing:
    engine, system = hart.dma, hart.system
    started = f"{counted(engine.started_count, 'transfer')} started, and none is under way"
    notes = [Note(branch.pc, "the test")]
    if read.fields.get("selector", hart.x[read.fields.get("rs2", 0)]) & 3 != dma.COMPLETED_ID:
        return _own(read.pc, "the DMA's status to change", f"there was {started}", notes)
    awaited, cause = "a transfer to complete", f"the completed id stays {engine.completed_id}"
    for warning in system.warnings[0 : system.warning_count]:
        if warning.code == dma.EMPTY_TRANSFER:
            place = scene.places.line(warning.pc, in_full=True)
            cause += f", since the transfer at {place} had no bytes and so never completes"
            hint = "skip an empty transfer, or wait for `busy` (selector 2) to clear"
            return _own(read.pc, awaited, cause, [Note(warning.pc, "the transfer")], hint)
    hint = f"ids begin at {dma.FIRST_ID}; a transfer is over once the completed id >= its own"
    return _own(read.pc, awaited, f"{cause}, with {started}", notes, hint)


def unfinished(scene: Scene, hart: Hart) -> Iterator[tuple[int, str, list[Note], Sequence[str]]]:
    """What a hart that has come to rest leaves undone: the pc, the words, notes and hints."""
    if stuck := stuck_fpu(scene, hart):
        text = f"the FPU still waits for {stuck.awaited} when the program ends; {stuck.cause}"
        yield stuck.pc, text, list(stuck.notes), stuck.hints
        return
    if lacking := _lacking(hart):
        pc, length, given = lacking
        text = (
            f"this FREP counts {counted(length, 'instruction')} as its body, and had been given "
            f"{given} when the program ended"
        )
        yield pc, text, [], ["integer instructions do not count towards a body"]
        return
    for stream in hart.subsystem.streams.lanes:
        notes, extra = list(job_notes(scene, hart, stream)), stream.used - stream.launched
        launched = f"it was launched {_launch(scene, stream)}"
        if stream.writing and not stream.running and stream.queue.count:
            results = counted(max(extra, stream.queue.count), "result")
            text = f"stream {stream.number} is given {results} too many, never stored; {launched}"
            yield stream.active.pc, text, notes, [_ONE_LESS]
        elif stream.running or stream.queue.count:
            text = f"stream {stream.number} is left unfinished; {launched}, of which "
            text += _progress(stream)
            hint = "what is left would go to the next loop that uses the stream"
            yield stream.active.pc, text, notes, [hint, _ONE_LESS]


EXPLAINERS: dict[Wait, Explainer] = dict.fromkeys(
    (Wait.OFFLOAD_RESULT, Wait.OFFLOAD_QUEUE, Wait.MEMORY_ORDER), _core
)
