"""The source, with each line's cycles."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rvemu.analysis.profile.model import Cycles, Findings
from rvemu_asm.line_table import lines_of_file

NO_SOURCE = "(no source)"


@dataclass
class Line:
    """A macro's cycles count at its own lines. Each line that calls it has them as `within`."""

    file: str
    number: int  # for code with no source, its address
    text: str
    cycles: Cycles = field(default_factory=Cycles)
    core: Cycles = field(default_factory=Cycles)
    within: int = 0

    @property
    def label(self) -> str:
        if self.file != NO_SOURCE:
            return str(self.number)
        return f"{self.number:08x}" if self.number >= 0 else ""


def lines_by_file(findings: Findings) -> dict[str, list[Line]]:
    """The lines that ran. The file with the most cycles comes first."""
    files: dict[str, dict[int, Line]] = defaultdict(dict)
    weights = Cycles()

    def at(file: str, number: int, text: str) -> Line:
        return files[file].setdefault(number, Line(file, number, text))

    for site in findings.sites:
        if source := site.source:
            line = at(source.file, source.line, source.text)
        else:
            line = at(NO_SOURCE, -1 if site.pc is None else site.pc, site.text)
        line.cycles.update(site.cycles)
        line.core.update(site.core)
        callers = {}
        while source and (source := source.caller):
            callers[source.file, source.line] = at(source.file, source.line, source.text)
        for caller in callers.values():
            caller.within += site.cycles.total()
        weights[line.file] += site.cycles.total()
    order = sorted(files, key=lambda file: -weights[file])
    return {file: [line for _, line in sorted(files[file].items())] for file in order}


def with_context(lines: list[Line], chosen: list[Line], context: int) -> Iterator[Line | None]:
    """Some of one file's lines and their neighbours, as the file has them. None is a gap."""
    file, ran = lines[0].file, {line.number: line for line in lines}
    texts, numbers = lines_of_file(file), {line.number for line in chosen}
    near = {at + step for at in numbers for step in range(-context, context + 1)}
    last = None
    for number in sorted(numbers | {number for number in near if 0 < number <= len(texts)}):
        if texts and last is not None and number != last + 1:
            yield None
        line, last = ran.get(number) or Line(file, number, ""), number
        line.text = texts[number - 1] if 0 < number <= len(texts) else line.text
        yield line
