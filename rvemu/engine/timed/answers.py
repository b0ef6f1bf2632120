"""Results on their way back to the integer core."""

from typing import Annotated, Final

from rvemu.engine.insn import Insn
from rvemu.engine.queue import SLOTS, Queue, is_full, pop, push
from rvemu.engine.subset import inline, record, u8, u32, u64
from rvemu.engine.timed.arbiter import Arbiter, choose, served

# The arbiter's inputs
FROM_FPU: Final = 0
FROM_MULTIPLIER: Final = 1
FROM_DMA: Final = 2
FROM_STREAMS: Final = 4
FROM_NOBODY: Final = 5


@record
class Answer:
    rd: u8
    value: u32
    pc: u32


@record
class AnswerQueue:
    queue: Queue
    entries: Annotated[list[Answer], SLOTS]


@record
class Answers:
    arbiter: Arbiter
    ready: AnswerQueue
    from_streams: AnswerQueue
    from_dma: AnswerQueue


@inline
def add(answers: AnswerQueue, rd: u8, value: u64, pc: u32) -> None:
    answer = answers.entries[push(answers.queue)]
    answer.rd, answer.value, answer.pc = rd, value, pc


@inline
def add_for(answers: AnswerQueue, insn: Insn, value: u32) -> None:
    add(answers, insn.rd, value, insn.pc)


@inline
def admit(answers: Answers, offers: u32) -> u32:
    """Let one answer in, and say whose. The FPU and the multiplier then add their own."""
    requests = offers | int(answers.from_dma.queue.count != 0) << FROM_DMA
    everyone = requests | int(answers.from_streams.queue.count != 0) << FROM_STREAMS
    if everyone == 0:
        return FROM_NOBODY
    winner = choose(answers.arbiter, everyone)
    if is_full(answers.ready.queue):
        return FROM_NOBODY
    served(answers.arbiter)
    if winner >= FROM_DMA:
        source = answers.from_dma if winner == FROM_DMA else answers.from_streams
        answers.ready.entries[push(answers.ready.queue)] = source.entries[pop(source.queue)]
    return winner
