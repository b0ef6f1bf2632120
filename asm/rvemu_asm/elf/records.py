"""The records of a 32-bit little-endian ELF file, for writing and for reading."""

from construct import Bytes, Int8ul, Int16ul, Int32sl, Int32ul, Struct

IDENTITY = b"\x7fELF\x01\x01\x01".ljust(16, b"\0")  # 32 bits, little-endian, version 1
RELOCATABLE, EXECUTABLE = 1, 2
RISCV = 243

SYMBOL_TABLE, STRING_TABLE, RELOCATIONS, SECTION_GROUP, ATTRIBUTES = 2, 3, 4, 17, 0x70000003
INFO_LINK = 0x40
UNDEFINED, FIRST_RESERVED, ABSOLUTE, COMMON = 0, 0xFF00, 0xFFF1, 0xFFF2
SECTION_SYMBOL, FILE_SYMBOL = 3, 4

LOAD, INTERPRETER, THREAD_TEMPLATE = 1, 3, 7
MAY_EXECUTE, MAY_WRITE, MAY_READ = 1, 2, 4

FileHeader = Struct(
    identity=Bytes(16),
    kind=Int16ul,
    machine=Int16ul,
    version=Int32ul,
    entry=Int32ul,
    segments_at=Int32ul,
    sections_at=Int32ul,
    flags=Int32ul,
    header_size=Int16ul,
    segment_header_size=Int16ul,
    segment_count=Int16ul,
    section_header_size=Int16ul,
    section_count=Int16ul,
    names_section=Int16ul,
)
SegmentHeader = Struct(
    kind=Int32ul,
    offset=Int32ul,
    address=Int32ul,
    load_address=Int32ul,
    file_size=Int32ul,
    memory_size=Int32ul,
    flags=Int32ul,
    alignment=Int32ul,
)
SectionHeader = Struct(
    name_at=Int32ul,
    kind=Int32ul,
    flags=Int32ul,
    address=Int32ul,
    offset=Int32ul,
    size=Int32ul,
    link=Int32ul,
    info=Int32ul,
    alignment=Int32ul,
    entry_size=Int32ul,
)
SymbolEntry = Struct(
    name_at=Int32ul, value=Int32ul, size=Int32ul, info=Int8ul, other=Int8ul, section=Int16ul
)
Relocation = Struct(offset=Int32ul, info=Int32ul, addend=Int32sl)
