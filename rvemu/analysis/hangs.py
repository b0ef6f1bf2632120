"""Where each hart stands, and what it waits for."""

from itertools import groupby

from rvemu.analysis.places import Places
from rvemu.engine.state import Hart
from rvemu.engine.waits import Wait
from rvemu.machines.build import Engine
from rvemu_asm.image import Image

_AWAITED = {
    Wait.BARRIER: "the other harts at the barrier",
    Wait.INTERRUPT: "an interrupt",
    Wait.POLLING: "a change that nothing will make, in a loop",
    Wait.OFFLOAD_RESULT: "the result of an instruction that it handed over",
    Wait.OFFLOAD_QUEUE: "room in the offload queue",
    Wait.MEMORY_ORDER: "an earlier FP load or store",
    Wait.LOOP_BODY: "the rest of a FREP's body",
    Wait.STREAM_TOKEN: "an intersection or union of streams 0 and 1",
}
_STUCK_FPU = (Wait.STREAM_ELEMENT, Wait.STREAM_ROOM, Wait.STREAM_TOKEN)


def describe_hang(engine: Engine, image: Image, headline: str = "no hart can go on") -> str:
    places = Places(image)
    alike: dict[tuple[int, str], list[int]] = {}
    for hart in engine.harts:
        alike.setdefault(_standing(hart, places), []).append(hart.id)
    lines = [f"  {_name(harts)} {text}" for (_, text), harts in alike.items()]
    return "\n".join([places.message(next(iter(alike))[0], "error", headline), *lines])


def _standing(hart: Hart, places: Places) -> tuple[int, str]:
    wait = Wait(hart.sleep or hart.wait)
    if wait == Wait.NOTHING:
        return hart.pc, f"is at {places.line(hart.pc)}"
    awaited = _AWAITED.get(wait, wait.name.lower().replace("_", " "))
    text = f"waits at {places.line(hart.wait_pc)} for {awaited}"
    if not hart.decoupled or hart.subsystem.fpu_wait not in _STUCK_FPU:
        return hart.wait_pc, text
    subsystem = hart.subsystem
    number, pc = subsystem.fpu_wait_stream, subsystem.fpu_wait_pc
    needs = "an element of" if subsystem.fpu_wait == Wait.STREAM_ELEMENT else "room in"
    awaited = _AWAITED.get(subsystem.fpu_wait, f"{needs} stream {number}")
    return pc, f"{text}; its FPU waits at {places.line(pc)} for {awaited}"


def _name(harts: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(harts), lambda p: p[1] - p[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    return f"hart {text}" if len(harts) == 1 else f"each of harts {text}"
