"""Waits for circular buffers, semaphores and the tile FPU's banks."""

from rvemu.analysis.hangs.scene import Blame, Explainer, Scene, Standing
from rvemu.analysis.reports import Note, counted
from rvemu.engine.card.buffers import CONSUMER, PRODUCER, filled, free
from rvemu.engine.card.semaphores import value_at
from rvemu.engine.state import Hart
from rvemu.engine.tile.fpu import BankState
from rvemu.engine.waits import Wait

_MOST_SITES = 3
_SOON = 12  # instructions


def _neighbours(hart: Hart) -> list[int]:
    """The other harts of its core that have not halted."""
    return [h.id for h in hart.cluster.harts if h.id != hart.id and h.sleep != Wait.FINISHED]


def _sites(scene: Scene, hart: Hart, mnemonic: str, buffer: int | None = None) -> list[Note]:
    """Where the program has such an instruction."""

    def find() -> list[Note]:
        found = [i for i in scene.code(hart).everything() if i.mnemonic == mnemonic]
        chosen = [i for i in found if buffer is None or i.fields.get("c") == buffer]
        return [Note(instruction.pc, f"a {mnemonic}") for instruction in chosen[:_MOST_SITES]]

    return scene.once((mnemonic, buffer), find)


def _buffer(scene: Scene, hart: Hart) -> Standing:
    own, for_pages = hart.on_card, hart.wait == Wait.BUFFER_PAGES
    number, buffer = own.awaited, own.core.buffers[own.awaited]
    if for_pages:
        side, role, verb, done, there = PRODUCER, "producer", "push", buffer.pushed, filled(buffer)
        awaited = f"{counted(own.amount, 'page')} of buffer {number}"
    else:
        side, role, verb, done, there = CONSUMER, "consumer", "pop", buffer.popped, free(buffer)
        awaited = f"{counted(own.amount, 'free page')} in buffer {number}"
    cause = f"it has {there} of {buffer.pages} {'filled' if for_pages else 'free'}, "
    past = "pushed" if for_pages else "popped"
    notes = _sites(scene, hart, f"cb.{verb}", number)
    hints = [] if notes else [f"the program has no cb.{verb} of buffer {number}"]
    if not buffer.owners[side]:
        cause += f"and has never had a {role}"
        if (usual := hart.id + (-1 if for_pages else 1)) in (h.id for h in hart.cluster.harts):
            who = f"{scene.name([usual])} ({scene.engine.role_of(scene.engine.harts[usual])})"
            cause += f"; in the usual pattern, {who} should have {past} it"
        return Standing(hart.wait_pc, awaited, cause, _neighbours(hart), notes, hints)
    owner, last = buffer.owners[side] - 1, buffer.owner_pcs[side]
    who = "this same hart" if owner == hart.id else scene.name([owner])
    cause += f"and its {role}, {who}, has {past} {counted(done, 'page') if done else 'none'}"
    if (use := scene.code(hart).at(last)) and use.mnemonic != f"cb.{verb}":
        cause += f": no cb.{verb} has followed its {use.mnemonic} at {scene.places.line(last)}"
    notes = [Note(last, f"the {role}'s last use of it"), *(n for n in notes if n.pc != last)]
    if scene.engine.harts[owner].sleep == Wait.FINISHED and done:
        branch = scene.once(("loop", last), lambda: scene.code(hart).closing_branch(last))
        notes += [Note(branch, f"where the {role}'s loop ended")] if branch else []
    blame = Blame.OWN_FAULT if owner == hart.id or hints else Blame.UNSUPPLIED
    suppliers = [owner] if owner != hart.id and not hints else []
    return Standing(hart.wait_pc, awaited, cause, suppliers, notes, hints, blame)


def _setup(scene: Scene, hart: Hart) -> Standing:
    number = hart.on_card.awaited
    notes, awaited = _sites(scene, hart, "cb.cfg", number), f"buffer {number} to be configured"
    if not notes:
        cause = "the program has no cb.cfg for it"
        return Standing(hart.wait_pc, awaited, cause, blame=Blame.OWN_FAULT)
    return Standing(hart.wait_pc, awaited, "no hart of its core has", _neighbours(hart), notes)


def _semaphore(scene: Scene, hart: Hart) -> Standing:
    own = hart.on_card
    value, name = value_at(hart, own.awaited), scene.places.cell(own.awaited)
    awaited = f"the semaphore {name} to {'become' if own.exactly else 'reach'} {own.amount}"
    source = scene.code(hart).source_of(hart.wait_pc, "rs2")
    notes = [Note(source, "the value awaited")] if source else []
    if value > own.amount:
        hint = "sem.wait needs the very value, and a wait does not lower it; sem.waitge takes more"
        cause = f"it has passed that, and holds {value}"
        return Standing(hart.wait_pc, awaited, cause, (), notes, [hint], Blame.OWN_FAULT)
    notes += [*_sites(scene, hart, "sem.add"), *_sites(scene, hart, "noc.inc")]
    ahead = scene.code(hart).onwards(hart.wait_pc, _SOON)
    would_signal = any(instruction.mnemonic in ("sem.add", "noc.inc") for instruction in ahead)
    blame = Blame.UNSUPPLIED if would_signal else Blame.UNKNOWN  # others may wait for just that
    return Standing(hart.wait_pc, awaited, f"it holds {value}", (), notes, blame=blame)


_NEXT_STEP = {
    BankState.FREE: "tile.acquire",
    BankState.MATH: "tile.commit",
    BankState.FULL: "tile.wait",
    BankState.PACK: "tile.release",
}


def _bank(scene: Scene, hart: Hart) -> Standing:
    fpu, for_math = hart.tile, hart.wait == Wait.TILE_BANK
    bank = fpu.math_bank if for_math else fpu.pack_bank
    step = _NEXT_STEP[BankState(fpu.states[bank])]
    awaited = f"bank {bank} of the tile FPU to {'be free' if for_math else 'hold results'}"
    notes = _sites(scene, hart, step)
    hints = ["a bank goes round tile.acquire, tile.commit, tile.wait and tile.release"]
    cause = f"the bank waits for a {step}" + ", and the program has none" * (not notes)
    return Standing(hart.wait_pc, awaited, cause, (), notes, hints, Blame.OWN_FAULT)


EXPLAINERS: dict[Wait, Explainer] = {
    Wait.BUFFER_PAGES: _buffer,
    Wait.BUFFER_ROOM: _buffer,
    Wait.BUFFER_SETUP: _setup,
    Wait.SEMAPHORE: _semaphore,
    Wait.TILE_BANK: _bank,
    Wait.TILE_RESULTS: _bank,
}
