"""What a machine file may say. docs/machines.md explains each key."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from rvemu.engine.queue import SLOTS
from rvemu.engine.timed.banks import MOST_BANKS

FORMAT_VERSION = 1
MOST_HARTS = 1 << 14

Address = Annotated[int, Meta(ge=0, lt=1 << 32, multiple_of=8)]
Depth = Annotated[int, Meta(ge=1, le=SLOTS)]
Cycles = Annotated[int, Meta(ge=1, le=SLOTS)]
Count = Annotated[int, Meta(ge=1, le=MOST_HARTS)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a machine file. `__post_init__` raises ValueError for what types cannot say."""


def require_power_of_two(**values: int) -> None:
    for key, value in values.items():
        if value & value - 1:
            raise ValueError(f"`{key}` must be a power of two, not {value}")


class Cores(Table, frozen=True, kw_only=True):
    """The cores of one role. Each cluster has them, numbered in the file's order."""

    count: Annotated[int, Meta(ge=0, le=64)] = 1
    extensions: tuple[str, ...]


class Rules(Table, frozen=True):
    misaligned_access: bool = False
    lenient_csrs: bool = False
    trap_values: bool = False
    fpu_always_on: bool = False
    ecall_to_host: bool = False
    semihosting: bool = False
    harts_halt: bool = False


class Clusters(Table, frozen=True):
    count: Count = 1
    reach_each_other: bool = False
    alias: Address = 0
    barrier: bool = False
    per_memory_port: Count = 1
    hart_id_stride: Count = 1  # the least step of mhartid from one cluster to the next


class MainMemory(Table, frozen=True):
    base: Address
    size: Annotated[int, Meta(ge=4096, le=1 << 40, multiple_of=64)]
    follows_program: bool = False
    stack: bool = False
    latency: Annotated[int, Meta(ge=5, le=10_000)] = 5
    bytes_per_cycle: Annotated[float, Meta(ge=0.01, le=1 << 16)] | None = None
    bursts: Depth = 2
    core_accesses: Depth = 2

    @property
    def addressable_bytes(self) -> int:
        """What lies within reach of a 32-bit address."""
        return min(self.size, (1 << 32) - self.base)

    @property
    def addressable_end(self) -> int:
        return self.base + self.addressable_bytes


class Scratchpad(Table, frozen=True):
    base: Address
    size: Annotated[int, Meta(ge=1024, le=1 << 26)]
    banks: Annotated[int, Meta(ge=1, le=MOST_BANKS)] = 1

    def __post_init__(self) -> None:
        require_power_of_two(size=self.size, banks=self.banks)


class Peripherals(Table, frozen=True):
    """`offset` and `zeros` count from the scratchpad's end, and the registers from `offset`."""

    offset: Address
    size: Address
    interrupt_set: Address
    interrupt_clear: Address
    prefetch_enable: Address
    zeros: Address = 0
    zeros_size: Address = 0
    software_interrupts: Address = 0
    counters: Literal["by mask", "by number"] = "by mask"
    scratch: Address = 0
    boot_rom_size: Annotated[int, Meta(ge=0, le=1 << 20, multiple_of=64)] = 0  # just below `offset`


class Core(Table, frozen=True):
    """The queues of an integer core that hands work over to other units."""

    offload_queue: Depth = 2
    answer_queue: Depth = 2
    ordering_queue: Depth = 8
    request_queue: Depth = 2
    loads_in_flight: Depth = 1
    accesses_in_flight: Depth = 4
    fp_accesses_in_flight: Depth = 4
    multiply_latency: Cycles = 1


class Fpu(Table, frozen=True):
    """Pipeline stages."""

    fma: Cycles = 3
    simple: Cycles = 1
    convert: Cycles = 2
    dot: Cycles = 3
    divide: Cycles = 12


class Sequencer(Table, frozen=True):
    instructions: Depth = 16
    loops: Depth = 8


class Streams(Table, frozen=True):
    data_queue: Depth = 4
    address_queue: Depth = 2
    index_queue: Depth = 3
    token_queue: Depth = 6
    bound_bits: Annotated[int, Meta(ge=1, le=24)] = 14


class Dma(Table, frozen=True):
    job_queue: Depth = 8
    bursts: Annotated[int, Meta(ge=1, le=32)] = 24


class InstructionCaches(Table, frozen=True):
    line_bytes: Annotated[int, Meta(ge=8, le=64)] = 32
    l0_lines: Annotated[int, Meta(ge=2, le=SLOTS)] = 8
    l1_bytes: Annotated[int, Meta(ge=1024, le=1 << 24)] = 8192
    l1_ways: Annotated[int, Meta(ge=1, le=16)] = 2
    l1_refills: Annotated[int, Meta(ge=1, le=8)] = 2

    def __post_init__(self) -> None:
        require_power_of_two(
            line_bytes=self.line_bytes, l1_bytes=self.l1_bytes, l1_ways=self.l1_ways
        )


class Bsp(Table, frozen=True):
    """What the timing model `bsp` charges."""

    slot_cycles: Annotated[int, Meta(ge=1, le=64)] = 6
    half_store_slots: Annotated[int, Meta(ge=1, le=64)] = 3
    copy_slots: Annotated[int, Meta(ge=1, le=10_000)] = 6
    copy_bytes_per_slot: Annotated[int, Meta(ge=1, le=1 << 16)] = 8
    sync_cycles: Annotated[int, Meta(ge=0, le=1 << 20)] = 100
    exchange_cycles: Annotated[int, Meta(ge=0, le=1 << 20)] = 100
    exchange_bytes_per_cycle: Annotated[float, Meta(ge=0.01, le=1 << 16)] = 2.8

    def rotation(self, workers: int) -> int:
        """Cycles from a worker's slot to its next. A tile issues at most once in a cycle."""
        return max(self.slot_cycles, workers)


class Tile(Table, frozen=True):
    """The tile FPUs."""

    shared: bool = False  # by the harts of a cluster
    cycles: Annotated[int, Meta(ge=1, le=10_000)] = 45
    slow_factor: Annotated[int, Meta(ge=1, le=1000)] = 8
    product_factor: Annotated[int, Meta(ge=1, le=1000)] = 3
    port_bytes: Annotated[int, Meta(ge=1, le=2048)] | None = None


Cost = Annotated[float, Meta(ge=0, le=50_000)]
Rate = Annotated[float, Meta(ge=0.01, le=1 << 16)]


class CardTiming(Table, frozen=True, kw_only=True):
    """What the timing model `card` charges."""

    buffer: Cost = 1
    read_issue: Cost = 1
    write_issue: Cost = 1
    page: Cost = 0
    read_latency: Cost = 0
    write_latency: Cost = 0
    short_read_latency: Cost = 0
    short_read_bytes: Annotated[int, Meta(ge=0, le=1 << 26)] = 0
    bank_bytes_per_cycle: Rate = 32
    bank_seek: Cost = 0
    path_bytes_per_cycle: Rate = 32
    handover: Cost = 0
    aligned_copy_per_byte: Cost = 1
    unaligned_copy_per_byte: Cost = 1


class Card(Table, frozen=True, kw_only=True):
    """Independent cards, each a grid of cores around DRAM banks. A core is a cluster."""

    count: Annotated[int, Meta(ge=1, le=16)] = 1
    columns: Annotated[int, Meta(ge=1, le=16)]
    rows: Annotated[int, Meta(ge=1, le=16)]
    dram_banks: Annotated[int, Meta(ge=1, le=8)] = 8
    bank_bytes: Annotated[int, Meta(ge=1 << 16, le=1 << 32, multiple_of=64)] = 1 << 30
    dram_alignment: Annotated[int, Meta(ge=1, le=32)] = 32
    core_alignment: Annotated[int, Meta(ge=1, le=32)] = 16
    misaligned: Literal["fault", "silent"] = "fault"
    watts: Annotated[float, Meta(ge=0, le=1e6)] = 0
    timing: CardTiming = field(default_factory=CardTiming)

    def __post_init__(self) -> None:
        require_power_of_two(dram_alignment=self.dram_alignment, core_alignment=self.core_alignment)


class Timing(Table, frozen=True):
    model: str
    clock_mhz: Annotated[float, Meta(gt=0)] = 1000.0
    validation: str = "not validated"


class MachineSpec(Table, frozen=True, kw_only=True):
    version: int
    name: str
    description: str = ""
    firmware: tuple[str, ...] = ()
    extension_files: tuple[str, ...] = ()
    cores: dict[str, Cores]
    rules: Rules = field(default_factory=Rules)
    clusters: Clusters = field(default_factory=Clusters)
    main_memory: MainMemory | None = None
    scratchpad: Scratchpad | None = None
    peripherals: Peripherals | None = None
    timing: Timing | None = None
    core: Core | None = None
    fpu: Fpu = field(default_factory=Fpu)
    sequencer: Sequencer = field(default_factory=Sequencer)
    streams: Streams = field(default_factory=Streams)
    tile: Tile = field(default_factory=Tile)
    card: Card | None = None
    bsp: Bsp = field(default_factory=Bsp)
    dma: Dma = field(default_factory=Dma)
    icache: InstructionCaches = field(default_factory=InstructionCaches)

    def __post_init__(self) -> None:
        if card := self.card:
            cores = card.count * card.columns * card.rows
            structs.force_setattr(self, "clusters", structs.replace(self.clusters, count=cores))

    @property
    def extensions(self) -> tuple[str, ...]:
        """Those that any core has."""
        return tuple({name: 0 for cores in self.cores.values() for name in cores.extensions})

    @property
    def roles(self) -> tuple[str, ...]:
        """The role of each hart of a cluster."""
        return tuple(role for role, cores in self.cores.items() for _ in range(cores.count))

    @property
    def cluster_size(self) -> int:
        """Of a cluster's part of the address space: its scratchpad, then its peripherals."""
        size = self.scratchpad.size if self.scratchpad else 0
        if extra := self.peripherals:
            size += max(extra.offset + extra.size, extra.zeros + extra.zeros_size)
        return 1 << (size - 1).bit_length() if size else 0

    @property
    def memory_bytes(self) -> int:
        """Of all its memories together."""
        size = self.main_memory.size if self.main_memory else 0
        size += self.scratchpad.size * self.clusters.count if self.scratchpad else 0
        card = self.card
        return size + (card.count * card.dram_banks * card.bank_bytes if card else 0)

    @property
    def cluster_stride(self) -> int:
        """From one cluster's addresses to the next one's; 0 if each sees only its own."""
        return self.cluster_size if self.clusters.reach_each_other else 0

    @property
    def has_only_private_memory(self) -> bool:
        return bool(self.scratchpad) and not (self.main_memory or self.clusters.reach_each_other)

    @property
    def reachable_clusters(self) -> int:
        return self.clusters.count if self.clusters.reach_each_other else 1

    @property
    def code_base(self) -> int:
        memory = self.main_memory or self.scratchpad
        assert memory
        return memory.base
