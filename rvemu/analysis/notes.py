"""Each kind of event in words. A unit with new events adds rows here; all traces then show them.

A template is like `str.format`'s, over the event's numbers a, b and c. The formats are those of
`STYLES`, and the lists of `NAMES`. An empty template hides the kind.
"""

from collections.abc import Iterator, Mapping, Sequence
from string import Formatter

from rvemu.engine.card.records import READS, WRITES
from rvemu.engine.events import Agent, What
from rvemu.engine.observers.notes import Style
from rvemu.engine.tile.fpu import REGISTER_NAMES, BankState
from rvemu.isa.csr_names import CSR_NAMES
from rvemu_asm.registers import FLOAT_NAMES, INTEGER_NAMES

NOTES: dict[What, str] = {
    What.RETIRE: "",
    What.RAISE: "",
    What.SPEND: "",
    What.COUNT: "",
    What.BREAK: "",
    What.ISSUE: "iteration {b}",  # only within a hardware loop
    What.OFFLOAD: "handed over",
    What.WRITE_X: "{a:x} = {b:word}",
    What.WRITE_F: "{a:f} = {b:float}",
    What.WRITE_CSR: "{a:csr} = {b:word}",
    What.LOAD: "load {b:sized} from {a:address}",
    What.STORE: "store {b:sized} to {a:address}",
    What.ATOMIC: "update {a:address} from {b:word} to {c:word}",
    What.TRAP: "trap with cause {a:hex}, value {b:hex}",
    What.BARRIER_ARRIVAL: "arrive at the barrier",
    What.BARRIER_RELEASE: "leave the barrier",
    What.STREAM_LAUNCH: "start a job of {b} elements, status {a:word}",
    What.STREAM_POP: "read stream {a}: {b:float}",
    What.STREAM_PUSH: "write stream {a}",
    What.STREAM_STATUS: "",
    What.TRANSFER_START: "start transfer {a}: {c} x {b} bytes",
    What.TRANSFER_ROW: "copy {c} bytes from {a:address} to {b:address}",
    What.TRANSFER_END: "end transfer {a}",
    What.TRANSFER_STATUS: "",
    What.SYNC_ARRIVAL: "arrive at sync {a}",
    What.SYNC_RELEASE: "leave sync {a}",
    What.EXCHANGE: "exchange {b} puts at sync {a}",
    What.PUT: "queue {c} x {b} bytes for tile {a}",
    What.PUT_READ: "send {b} bytes from {a:address}",
    What.PUT_WRITE: "deliver {b} bytes to {a:address} on tile {c}",
    What.LOCAL_COPY: "copy {c} bytes from {a:address} to {b:address}",
    What.TILE_READ: "unpack {c:tile} from {a:address}, pitch {b}",
    What.TILE_WRITE: "pack {c:tile} to {a:address}, pitch {b}",
    What.TILE_RESULT: "{a:tile} = {b:hex}, ...",
    What.TILE_BANK: "bank {a} is {b:bank}",
    What.BUFFER_SETUP: "buffer {a} has {b} x {c} bytes",
    What.BUFFER_RESERVE: "buffer {a}: reserve {b} from page {c}",
    What.BUFFER_PUSH: "buffer {a}: push {b} from page {c}",
    What.BUFFER_WAIT: "buffer {a}: has {b} from page {c}",
    What.BUFFER_POP: "buffer {a}: pop {b} from page {c}",
    What.BUFFER_ALIAS: "buffer {a}: read from {b:address}",
    What.SEMAPHORE_WAIT: "semaphore {a:address} is {b}",
    What.SEMAPHORE_ADD: "add {b} to semaphore {a:address}, making {c}",
    What.NOC_ADD: "add {b} to {a:address}, making {c}",
    What.NOC_BARRIER: "all {a:direction} have landed",
}

STYLES = {
    "": Style.DECIMAL,
    "hex": Style.HEX,
    "word": Style.WORD,
    "sized": Style.SIZED,
    "address": Style.ADDRESS,
    "float": Style.FLOAT,
}

NAMES: dict[str, Mapping[int, str]] = {
    "x": dict(enumerate(INTEGER_NAMES)),
    "f": dict(enumerate(FLOAT_NAMES)),
    "tile": {number: name for name, number in REGISTER_NAMES.items()},
    "bank": {state: state.name for state in BankState},
    "direction": {READS: "reads", WRITES: "writes"},
    "csr": {number: name for name, number in CSR_NAMES.items()},
}


def agent_name(agent: int) -> str:
    return _AGENT_NAMES.get(agent, str(agent))


_AGENT_NAMES: dict[int, str] = {
    agent: agent.name.lower().replace("stream_", "ssr").replace("_", "") for agent in Agent
}


def template_of(what: What) -> str:
    return NOTES.get(what, what.name.lower().replace("_", " ") + " {a:hex} {b:hex} {c:hex}")


def pieces(template: str) -> Iterator[tuple[str, int | None, str]]:
    """Each stretch of text, with the index and the format of the number after it, if any."""
    for text, field, style, _ in Formatter().parse(template):
        yield text, "abc".index(field) if field else None, style or ""


def describe(what: What, numbers: Sequence[int]) -> str:
    """For the formats that Python writes. It gives no symbols, and floats only as bits."""
    words = []
    for text, index, style in pieces(template_of(what)):
        words.append(text)
        if index is not None:
            number = numbers[index]
            words.append(NAMES.get(style, {}).get(number, hex(number)) if style else str(number))
    return "".join(words)
