"""What a profile calls each cause, and what it suggests. A new Wait needs no row, but deserves one.

A profile gives each cycle of a hart to one cause: the FPU's, if that has work, or else the core's.
"""

from typing import NamedTuple

FP_ISSUE, CORE_ISSUE, UNPLACED = "fp_issue", "core_issue", "unplaced"
ARITHMETIC = (FP_ISSUE, "tile_fpu")
ASLEEP = ("interrupt", "finished")


class Family(NamedTuple):
    """Causes that share a colour."""

    name: str
    colour: str


# Okabe and Ito's colours, which stay distinct under colour blindness.
FLOATS = Family("FP issue", "#009e73")
INTEGERS = Family("core issue", "#56b4e9")
LATENCY = Family("results and queues", "#e69f00")
BANKS = Family("bank conflicts", "#d55e00")
MEMORY = Family("memory, streams, transfers", "#0072b2")
FETCH = Family("instruction fetch", "#f0e442")
OTHERS = Family("waiting for other harts", "#cc79a7")
IDLE = Family("idle", "#dde1e6")
FAMILIES = (FLOATS, INTEGERS, LATENCY, BANKS, MEMORY, FETCH, OTHERS, IDLE)


class Cause(NamedTuple):
    heading: str  # of a column
    family: Family
    phrase: str  # after "cycles go to"
    hint: str = ""


_CAUSES = {
    FP_ISSUE: Cause("fp", FLOATS, "issuing FP instructions"),
    CORE_ISSUE: Cause(
        "int",
        INTEGERS,
        "the core's instructions while the FPU has no work",
        "unroll the loop, or leave its addresses and its count to streams or a hardware loop",
    ),
    "issued": Cause("issue", INTEGERS, "issuing instructions"),
    "barrier": Cause(
        "barrier",
        OTHERS,
        "waiting at the barrier",
        "share the work more evenly, or meet less often",
    ),
    "interrupt": Cause("asleep", IDLE, "sleeping in wfi"),
    "polling": Cause("polling", OTHERS, "polling"),
    "finished": Cause("done", IDLE, "having finished"),
    "fetch": Cause(
        "fetch",
        FETCH,
        "instruction cache misses",
        "code misses once when it is first run, and again if its loop outgrows a cache",
    ),
    "load_result": Cause(
        "load", MEMORY, "waiting for loads", "load earlier, and from the scratchpad"
    ),
    "offload_result": Cause(
        "answer",
        LATENCY,
        "waiting for integer results from other units",
        "put other work between the instruction and the first use of its result",
    ),
    "offload_queue": Cause("offload", LATENCY, "a full offload queue"),
    "memory_queue": Cause("memory", MEMORY, "having too many accesses in flight"),
    "memory_order": Cause("order", MEMORY, "keeping accesses in order with FP loads and stores"),
    "fence": Cause("fence", MEMORY, "waiting at fences"),
    "no_work": Cause("no work", IDLE, "having no work"),
    "loop_body": Cause("body", LATENCY, "waiting for the core to supply a FREP's body"),
    "fp_result": Cause(
        "latency",
        LATENCY,
        "waiting for earlier FP results",
        "interleave independent sums, so that each result has time to arrive",
    ),
    "stream_element": Cause(
        "stream",
        MEMORY,
        "waiting for stream elements",
        "launch streams earlier, and with longer jobs",
    ),
    "stream_room": Cause("room", MEMORY, "waiting for room in a write stream"),
    "stream_token": Cause("token", MEMORY, "waiting for joined streams to compare indices"),
    "fp_unit": Cause("fp unit", LATENCY, "waiting for a busy FP unit"),
    "fp_memory_queue": Cause("fp mem", MEMORY, "having too many FP accesses in flight"),
    "bank_conflict": Cause(
        "bank",
        BANKS,
        "bank conflicts",
        "pad or shift the arrays, so that what is used together lies in different banks",
    ),
    "transfer_queue": Cause("queue", MEMORY, "waiting for room in the transfer queue"),
    "extra_slots": Cause("slots", LATENCY, "instructions that take more than one slot"),
    "sync": Cause(
        "sync", OTHERS, "waiting at the sync", "share the work more evenly, or sync less often"
    ),
    "exchange": Cause("exchange", MEMORY, "the exchange", "send fewer bytes to the busiest tile"),
    "local_copy": Cause("copy", MEMORY, "copying within a tile", "use fewer and longer copies"),
    "tile_fpu": Cause("tile", FLOATS, "tile instructions"),
    "tile_bank": Cause("no bank", OTHERS, "waiting for a free bank of destination tiles"),
    "tile_results": Cause("results", OTHERS, "waiting for a bank to be committed"),
    "buffer_setup": Cause("setup", OTHERS, "waiting for a buffer to be configured"),
    "buffer_room": Cause(
        "full", OTHERS, "waiting for room in a buffer", "its consumer is the slower: look there"
    ),
    "buffer_pages": Cause(
        "empty", OTHERS, "waiting for a buffer's pages", "its producer is the slower: look there"
    ),
    "buffer_call": Cause("buffer", LATENCY, "buffer instructions", "move more pages with each"),
    "semaphore": Cause("sem", OTHERS, "waiting at semaphores"),
    "noc_issue": Cause(
        "request", LATENCY, "issuing NoC requests", "make fewer and longer ones, over larger pages"
    ),
    "noc_reads": Cause(
        "reads", MEMORY, "waiting for NoC reads", "start the next reads before using the last"
    ),
    "noc_writes": Cause(
        "writes", MEMORY, "waiting for NoC writes", "start more writes before each barrier"
    ),
    "transfer": Cause("transfer", MEMORY, "transfers"),
    UNPLACED: Cause("unplaced", IDLE, "no instruction"),
}


def cause(name: str) -> Cause:
    words = name.replace("_", " ")
    return _CAUSES.get(name) or Cause(words, MEMORY, f"waits of the kind '{words}'")
