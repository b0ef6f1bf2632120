"""How the timed units fit together in a core and in a cluster."""

from typing import Annotated

from rvemu.engine.snitch.subsystem import Subsystem
from rvemu.engine.state import Cluster, Hart
from rvemu.engine.subset import Ref, Span, record, u8, u32, u64
from rvemu.engine.timed.answers import Answers
from rvemu.engine.timed.banks import Banks
from rvemu.engine.timed.core_port import CorePort
from rvemu.engine.timed.crossbar import Crossbar
from rvemu.engine.timed.dma_engine import DmaEngine
from rvemu.engine.timed.l0_cache import L0Cache
from rvemu.engine.timed.l1_cache import L1Cache
from rvemu.engine.timed.lanes import Bundle, Tap
from rvemu.engine.timed.lsu import LoadStoreUnits
from rvemu.engine.timed.main_memory import MainMemory
from rvemu.engine.timed.multiplier import Multiplier
from rvemu.engine.timed.pipelines import Pipelines
from rvemu.engine.timed.scratchpad_port import ScratchpadPort
from rvemu.engine.timed.sections import Sections


@record
class TimedCore:
    hart: Ref[Hart]
    subsystem: Ref[Subsystem]
    number: u32  # within its cluster
    is_dormant: bool  # asleep, with nothing in flight
    is_quiet: bool  # no access, answer or result is in flight, but for sums and products
    is_parked: bool  # its integer core has nothing to do until the offload queue has room
    first_place: u8  # of its three lanes, in their bundle
    bundle: Ref[Bundle]
    lane_bits: u64
    lanes: Annotated[list[Tap], 4]
    busy_floats: u64  # the FP registers that await a result, as bits
    loading_floats: u64  # those of them that await a load
    loading: u32  # the integer registers that do
    sections: Ref[Sections]
    l0: L0Cache
    answers: Answers
    pipelines: Pipelines
    units: LoadStoreUnits


@record
class TimedCluster:
    cluster: Ref[Cluster]
    cores: Span[TimedCore]
    bundles: Span[Bundle]
    banks: Banks
    l1: L1Cache
    core_port: CorePort
    multiplier: Multiplier
    engine: DmaEngine
    crossbar: Crossbar
    scratchpad_port: ScratchpadPort
    main_memory: MainMemory
