"""Words for what the checker saw."""

from collections.abc import Iterator, Sequence

from rvemu.analysis.hangs.scene import Scene
from rvemu.analysis.hangs.snitch import unfinished
from rvemu.analysis.parties import HOW_TO_WAIT, Party
from rvemu.analysis.problems import problem_text
from rvemu.analysis.reports import Finding, Note, Report, counted
from rvemu.engine.checks import accesses, dma, footprints, fpu, registers, streams
from rvemu.engine.checks.order import is_over
from rvemu.engine.checks.records import UNITS, Checker, Sighting
from rvemu.engine.checks.verdicts import is_stream
from rvemu.engine.events import Agent
from rvemu.engine.snitch import configuration, subsystem
from rvemu.engine.snitch import dma as dma_unit
from rvemu.engine.snitch import streams as stream_unit
from rvemu.engine.state import Hart

# By problem code. One that is not here is of the kind "misuse".
KINDS = {
    footprints.RACE: "race",
    footprints.UNAWAITED: "unawaited-transfer",
    footprints.UNFENCED: "unfenced",
    accesses.UNWRITTEN: "unwritten-memory",
    dma.UNWRITTEN_SOURCE: "unwritten-memory",
    registers.UNWRITTEN_REGISTER: "unwritten-register",
    accesses.STORE_INTO_CODE: "store-into-code",
    streams.WRAPS_AT_END: "stream-range",
    streams.WRAPS_AT_START: "stream-range",
    configuration.OUTSIDE_SCRATCHPAD: "stream-range",
    fpu.LEFTOVERS: "unfinished",
    fpu.REPEATED_ACCESS: "suspicious",
}
_WARNINGS = ("unfenced", "suspicious")

# Warnings of every run, which fail a checked one.
FATAL_WARNINGS = {
    configuration.OUTSIDE_SCRATCHPAD,
    stream_unit.EATS_ELEMENT,
    subsystem.READS_WRITE_STREAM,
    dma_unit.STRIDE_CARRIES,
}

_CONFLICTS = (footprints.RACE, footprints.UNAWAITED, footprints.UNFENCED)
_MOST_LINES_ALIKE = 6


def describe_findings(scene: Scene, checker: Checker, ended: bool) -> tuple[Finding, ...]:
    """The likeliest causes first, then in the order seen.

    `ended` says that the program has, and every hart has come to rest.
    """
    seen = list(checker.sightings[0 : checker.sighting_count])
    explained = {pc for s in seen if s.code in _CONFLICTS for pc in (s.pc, s.other_pc)}
    system = scene.engine.system
    explained |= {warning.pc for warning in system.warnings[0 : system.warning_count]}
    seen = [s for s in seen if s.code != accesses.UNWRITTEN or s.pc not in explained]
    ended &= all(s.code not in (fpu.LEFTOVERS, footprints.UNAWAITED) for s in seen)  # told already
    found = [*_fatal_warnings(scene)]
    for first, *alike in _folded(scene, seen):
        report = _report(scene, first)
        if alike:
            report = report._replace(details=[*report.details, _likewise(scene, first, alike)])
        found.append(_finding(scene, KINDS.get(first.code, "misuse"), report))
    return (*(_unfinished(scene) if ended else ()), *found)


def _finding(scene: Scene, kind: str, report: Report) -> Finding:
    severity = "warning" if kind in _WARNINGS else "error"
    lines = []
    for pc in (report.pc, *(note.pc for note in report.notes)):
        line = scene.places.image.line_at(pc)
        while line:
            lines.append((line.file, line.line))
            line = line.caller
    message = report.render(scene.places, severity)
    return Finding(kind, severity, message, tuple(dict.fromkeys(lines)))


def _folded(scene: Scene, seen: Sequence[Sighting]) -> list[list[Sighting]]:
    """An unrolled loop makes one mistake many times: fold those on the same array."""
    alike: dict[object, list[Sighting]] = {}
    for number, sighting in enumerate(seen):
        key: object = number
        if sighting.code in (*_CONFLICTS, accesses.UNWRITTEN):
            array = scene.places.symbol_at(_home_address(scene, sighting))
            units = {_unit_class(sighting.actor), _unit_class(sighting.other_actor)}
            key = sighting.code, array, frozenset(units)
        alike.setdefault(key, []).append(sighting)
    return list(alike.values())


def _unit_class(actor: int) -> int:
    unit = actor % UNITS
    return Agent.STREAM_0 if is_stream(unit) else Agent.CORE if unit == Agent.FPU else unit


def _likewise(scene: Scene, first: Sighting, alike: Sequence[Sighting]) -> str:
    def lines(sightings: Sequence[Sighting]) -> dict[str, None]:
        pcs = [pc for s in sightings for pc in (s.pc, s.other_pc) if pc]
        return dict.fromkeys(scene.places.line(pc, in_full=True) for pc in pcs)

    new = [line for line in lines(alike) if line not in lines([first])]
    text = f"and {counted(len(alike), 'more case')} like it"
    if new:
        text += f", at {', '.join(new[:_MOST_LINES_ALIKE])}"
    return text + " and elsewhere" * (len(new) > _MOST_LINES_ALIKE)


def _party(scene: Scene, actor: int, pc: int, writes: int = 0) -> Party:
    return Party(scene.engine.harts[actor // UNITS], actor % UNITS, pc, bool(writes))


def _owner(scene: Scene, region: int) -> int | None:
    """The cluster whose scratchpad a region is."""
    owners = scene.once(
        "owners", lambda: {c.scratchpad.number: c.index for c in scene.engine.clusters}
    )
    return owners.get(region)


def _home_address(scene: Scene, sighting: Sighting) -> int:
    """Symbols are those of the first cluster's scratchpad."""
    clusters, cluster = scene.engine.clusters, _owner(scene, sighting.region) or 0
    return sighting.numbers[0] - clusters[cluster].scratchpad.base + clusters[0].scratchpad.base


def _cell(scene: Scene, sighting: Sighting) -> str:
    cluster, address = _owner(scene, sighting.region), _home_address(scene, sighting)
    name = scene.places.cell(address if scene.places.symbol_at(address) else sighting.numbers[0])
    is_one_of_many = cluster is not None and scene.engine.clusters[1:]
    return f"{name} of cluster {cluster}" if is_one_of_many else name


def _report(scene: Scene, sighting: Sighting) -> Report:
    if sighting.code == accesses.UNWRITTEN:
        return _unwritten(scene, sighting)
    if sighting.code not in _CONFLICTS:
        hart = scene.engine.harts[sighting.actor // UNITS]
        return _templated(scene, hart, sighting.pc, sighting.code, sighting.numbers)
    _, writes, wrote, release = sighting.numbers
    later = _party(scene, sighting.actor, sighting.pc, writes)
    earlier = _party(scene, sighting.other_actor, sighting.other_pc, wrote)
    if sighting.code == footprints.RACE and release:
        report = _not_waited_for(scene, _cell(scene, sighting), earlier, later, release)
        if is_stream(later.unit) and not later.writes:
            hint = "the stream is still reading; is it longer than the loop that uses it?"
            report = report._replace(hints=[hint])
        return report._replace(details=["in this run, the access that should be first came second"])
    if sighting.code == footprints.RACE:
        return _race(scene, _cell(scene, sighting), later, earlier)
    return _not_waited_for(scene, _cell(scene, sighting), later, earlier, release)


def _templated(scene: Scene, hart: Hart, pc: int, code: int, numbers: Sequence[int]) -> Report:
    text, cited = problem_text(scene.engine, scene.places, hart, code, numbers)
    first, *hints = text.splitlines()
    notes = [Note(other, "see") for other in cited]
    if code in _ABOUT_AN_OPERAND and (source := scene.code(hart).source_of(pc)):
        notes.append(Note(source, "the value comes from"))
    if code in (streams.WRAPS_AT_END, streams.WRAPS_AT_START):
        bounds = hart.subsystem.streams.lanes[numbers[0]].bound_pcs
        notes += [Note(at, f"bound {number} is set") for number, at in enumerate(bounds) if at]
    return Report(pc, first, notes, hints=hints)


_ABOUT_AN_OPERAND = (
    streams.VALUE_IS_CUT,
    streams.UNEVEN_STRIDE,
    streams.UNEVEN_POINTER,
    streams.WRAPS_AT_END,
    streams.WRAPS_AT_START,
    configuration.OUTSIDE_SCRATCHPAD,
    fpu.COUNT_IS_CUT,
)


def _unwritten(scene: Scene, sighting: Sighting) -> Report:
    reader, cell = _party(scene, sighting.actor, sighting.pc), _cell(scene, sighting)
    who = reader.name if scene.engine.harts[1:] or reader.unit > Agent.FPU else "this"
    if not sighting.other_pc:
        hint = "on hardware it may hold anything; is the address right, and was it to be filled?"
        return Report(reader.pc, f"{who} reads {cell}, which nothing has written", hints=[hint])
    place = scene.places.line(sighting.other_pc, in_full=True)
    text = f"{who} reads {cell}, which was copied at {place} from memory that nothing had written"
    return Report(reader.pc, text, [Note(sighting.other_pc, "the copy")])


def _race(scene: Scene, cell: str, later: Party, earlier: Party) -> Report:
    text = (
        f"race on {cell}: {later.name} {later.verb} it here, {earlier.act(scene.places)}, "
        "and nothing orders the two"
    )
    if later.hart.id == earlier.hart.id and is_stream(later.unit) and later.writes:
        hint = later.how_to_wait
    elif later.hart.id == earlier.hart.id:
        hint = (
            "a stream is ordered with nothing, and reads ahead from the moment of its launch; "
            "launch it after its data are in place, and leave them alone until it is done"
        )
    elif later.writes and earlier.writes and later.pc == earlier.pc:
        hint = "give each hart a place of its own"
        hint += ", or update it atomically" * ("a" in scene.engine.spec.extensions)
    elif scene.engine.spec.card:
        hint = (
            "a page belongs to its producer from cb.reserve to cb.push, and to its consumer from "
            "cb.wait to cb.pop; anything else needs a semaphore"
        )
    elif later.hart.system.has_exchange:
        hint = "put a sync between them; within a superstep, what a worker writes is its alone"
    elif later.hart.cluster.index != earlier.hart.cluster.index:
        hint = "a barrier joins only one cluster's harts; clusters meet by atomics in main memory"
    else:
        hint = "put a barrier between them; a flag orders nothing unless it is written atomically"
    note = Note(earlier.pc, f"hart {earlier.hart.mhartid}'s {earlier.noun}")
    return Report(later.pc, text, [note], hints=[hint])


def _not_waited_for(scene: Scene, cell: str, later: Party, earlier: Party, release: int) -> Report:
    noun = f"FP {earlier.noun}" if earlier.unit == Agent.FPU else earlier.noun
    noun = noun if is_stream(earlier.unit) else f"the {noun}"
    what = f"{noun} {earlier.place(scene.places)}"
    notes, hints = (
        [Note(earlier.pc, "its launch" if is_stream(earlier.unit) else noun)],
        [earlier.how_to_wait],
    )
    if later.hart.id == earlier.hart.id:
        if release and earlier.unit == Agent.DMA:
            notes.append(Note(release, "this waits only for an earlier one"))
        text = f"{later.name} {later.verb} {cell} before it has waited for {what}, which "
        return Report(later.pc, f"{text}{earlier.verb} it", notes, hints=hints)
    text = f"hart {earlier.hart.mhartid} has not waited for {what}, which {earlier.verb} {cell}"
    if not release:
        return Report(
            later.pc, f"{text}, when {later.name} {later.verb} it here", notes, hints=hints
        )
    text += f", when it lets other harts go on here; {later.act(scene.places)}"
    notes.append(Note(later.pc, f"hart {later.hart.mhartid}'s {later.noun}"))
    return Report(release, text, notes, hints=hints)


def _fatal_warnings(scene: Scene) -> Iterator[Finding]:
    system = scene.engine.system
    for warning in system.warnings[0 : system.warning_count]:
        if warning.code in FATAL_WARNINGS:
            hart = scene.engine.harts[warning.hart]
            report = _templated(scene, hart, warning.pc, warning.code, warning.numbers)
            yield _finding(scene, KINDS.get(warning.code, "misuse"), report)


def _unfinished(scene: Scene) -> Iterator[Finding]:
    alike: dict[int, tuple[Report, list[int]]] = {}
    for hart in scene.engine.harts:
        for pc, text, notes, hints in unfinished(scene, hart) if hart.decoupled else ():
            alike.setdefault(pc, (Report(pc, text, notes, hints=hints), []))[1].append(hart.id)
    for hart in (c.dma.hart for c in scene.engine.clusters if c.has_dma):
        last = hart.check.last_transfer[Agent.DMA]
        if not is_over(hart.check, last.stamp):
            text = "nothing waits for this transfer before the program ends"
            report = Report(last.pc, text, hints=[HOW_TO_WAIT[Agent.DMA]])
            alike.setdefault(last.pc, (report, []))[1].append(hart.id)
    for report, harts in alike.values():
        details = [f"and so for {scene.name(harts[1:])}"] if harts[1:] else []
        text = f"{scene.name(harts[:1])}: {report.text}"
        yield _finding(scene, "unfinished", report._replace(text=text, details=details))
