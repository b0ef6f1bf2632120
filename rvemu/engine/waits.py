"""Why a hart, or its FPU, cannot go on. Scheduling, hang reports and profiles all read this."""

from enum import IntEnum


class Wait(IntEnum):
    NOTHING = 0
    BARRIER = 1
    INTERRUPT = 2
    POLLING = 3  # it goes round a loop that changes nothing
    FINISHED = 4
    # The integer core
    FETCH = 5
    LOAD_RESULT = 6
    OFFLOAD_RESULT = 7
    OFFLOAD_QUEUE = 8
    MEMORY_QUEUE = 9
    MEMORY_ORDER = 10
    FENCE = 11
    # The floating-point subsystem
    NO_WORK = 12
    LOOP_BODY = 13
    FP_RESULT = 14
    STREAM_ELEMENT = 15
    STREAM_ROOM = 16
    STREAM_TOKEN = 17
    FP_UNIT = 18
    FP_MEMORY_QUEUE = 19
    BANK_CONFLICT = 20
    # The head of the offload queue
    SEQUENCER_ROOM = 21
    FP_BACKLOG = 22  # it bypasses the sequencer, which must be empty first
    STREAM_SHADOW = 23
    TRANSFER_QUEUE = 24
    MULTIPLIER = 25
    # Harts that keep their own time
    EXTRA_SLOTS = 26  # an instruction takes more than one
    # Bulk-synchronous tiles
    SYNC = 27
    EXCHANGE = 28
    LOCAL_COPY = 29
    # The tile FPU
    TILE_FPU = 30  # it is carrying the instruction out
    TILE_BANK = 31
    TILE_RESULTS = 32
    # Circular buffers, semaphores and the NoC
    BUFFER_SETUP = 33
    BUFFER_ROOM = 34
    BUFFER_PAGES = 35
    BUFFER_CALL = 36  # what a buffer instruction takes even when it need not wait
    SEMAPHORE = 37
    NOC_ISSUE = 38
    NOC_READS = 39
    NOC_WRITES = 40
