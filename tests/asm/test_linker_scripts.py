"""Linker scripts, with GNU ld as the oracle."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import rvemu

MAIN = """
    .globl _start, table
    .weak first, second, third
    .section .text.init, "ax"
    _start: la a0, first; la a1, second; la a2, third; call helper
    .section .text.zeta, "ax"; nop
    .section .text.alpha, "ax"; .balign 16; ret
    .section .rodata; .byte 1, 2, 3
    .data; .balign 8; table: .word _start, table
    .section .htif, "aw"; .balign 64; .word 7
    .section .constants, "a"; .word 8
    .section .scratch, "aw", @nobits; .zero 12
    .section .init_array.200, "aw"; .word 200
    .section .init_array.30, "aw"; .word 30
    .section .junk, "a"; .word 9
    .bss; .zero 20
    .comm common, 8, 8
"""
HELPER = ".globl helper\nhelper: ret\n.data\n.byte 5\n"
MEMORY = """
    MEMORY {
      rom (rx) : ORIGIN = 0x80000000, LENGTH = 64K   /* comment */
      ram (rw!x) : org = 0x10000000 + 4K, len = 1M - 4K
    }
"""

SCRIPTS = {
    "orphans": "SECTIONS { . = 0x1000; .text : { *(.text*) } first = .; . = 0x8000; "
    ".data : { *(.data) } second = .; .bss : { *(.bss) } third = .; }",
    "load regions": MEMORY
    + """
        OUTPUT_ARCH("riscv") OUTPUT_FORMAT("elf32-littleriscv") ENTRY(helper)
        SECTIONS {
          .text : { KEEP(*(.text.init)) *(.text .text.*) } > rom
          .rodata : ALIGN(32) { *(.rodata .constants) } >rom
          .data : { first = .; *(.data .htif .init_array*) . = ALIGN(16); } > ram AT> rom
          second = LOADADDR(.data) + SIZEOF(.data);
          .bss (NOLOAD) : { *(.bss .scratch) *(COMMON) } > ram
          PROVIDE(third = ORIGIN(ram) + LENGTH(ram));
          PROVIDE(table = 5);
          /DISCARD/ : { *(.junk) }
        }""",
    "regions by attribute": MEMORY
    + "SECTIONS { .text : { *(.text*) } .data : { *(.data) } .bss : { *(.bss) } }",
    "orphans in regions": MEMORY
    + """REGION_ALIAS("DATA", ram);
        SECTIONS { .text : { *(.text*) } > rom .data : { *(.data) } > DATA AT> rom
        .bss : { *(.bss) } > DATA }""",
    "load addresses": """SECTIONS {
          .text 0x1000 : { *(.text*) *(.rodata .constants .junk) }
          .data 0x9000 : AT(ADDR(.text) + SIZEOF(.text)) { *(.data) }
          .more : { *(.htif .init_array*) } first = LOADADDR(.more);
          .bss : { *(.bss COMMON .scratch) } }""",
    "sorting and files": """ENTRY(_start) SECTIONS { . = 0x1000;
          .text : { *helper*.o(.text) *(SORT(.text.*)) }
          .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) }
          .data : { *(EXCLUDE_FILE(*main*.o) .data) *(SORT_BY_ALIGNMENT(.d?t[a-c])) *(.htif) } }""",
    "data and fills": """SECTIONS { . = 0x1000;
          .text : { *(.text.init) . = 0x40; first = 4; *(.text*) . += 6; } =0x11223344
          .table : { BYTE(1) SHORT(2) LONG(table + 1) QUAD(-1) FILL(0xaaaaaaaa) . = ALIGN(32); }
          .data : SUBALIGN(32) { *(.data) }
          .stack : { . = . + 0x100; second = .; } }""",
    "expressions": """
        size = DEFINED(size) ? size : 2K;
        first = (1 + 2 << 3 | 1) * MAX(3, MIN(9, 5)) + (later > 4 && !0) + LOG2CEIL(1000) + ~0 % 7;
        later = 010 + size;
        later += 1;
        SECTIONS { .text 0x1000 : { *(.text*) } second = ALIGN(256) + ALIGNOF(.text);
          .data ALIGN(0x100) : { *(.data) third = ABSOLUTE(.) - ADDR(.data) + table; }
          ASSERT(SIZEOF(.text) < 1K, "too large") }""",
    "segments": """PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD; }
        SECTIONS { .text 0x1000 : { *(.text*) } :code .data 0x4000 : { *(.data) } :data }""",
    "empty sections": "SECTIONS { .text 0x1000 : { *(.text*) } .none 0x5000 : { *(.none) } "
    ".data : { *(.data) } .mark 0x6000 : { first = .; } .bss : { *(.bss) } "
    ".moved 0x7000 : { . = ALIGN(4); } .last : { *(.htif) } }",
}


def load_addresses(elf):
    file = ELFFile(io.BytesIO(elf))
    return file["e_entry"], {
        section.name: section["sh_addr"] - segment["p_vaddr"] + segment["p_paddr"]
        for segment in file.iter_segments("PT_LOAD")
        for section in file.iter_sections()
        if section["sh_size"] and section["sh_type"] != "SHT_NOBITS"
        if section["sh_flags"] & 2 and segment.section_in_segment(section)
    }


@pytest.mark.parametrize("name", SCRIPTS)
def test_same_layout_as_gnu_ld(bench, name):
    sources = bench.write("main.s", MAIN), bench.write("helper.s", HELPER)
    script = bench.write("script.ld", SCRIPTS[name])
    ours, theirs = bench.ours(*sources, script=script), bench.gnu(*sources, script=script)
    assert bench.sections(ours) == bench.sections(theirs)
    assert load_addresses(ours) == load_addresses(theirs)


def test_the_script_built_into_gnu_ld_is_understood(bench):
    text = bench.tool("ld", "-m", "elf32lriscv", "--verbose").split("=" * 50)[1]
    sources = bench.write("main.s", MAIN), bench.write("helper.s", HELPER)
    program = rvemu.assemble(sources, "rv32", script=bench.write("gnu.ld", text))
    assert (
        0x10000
        <= program.entry
        < program.symbols["table"].address
        < program.symbols["_end"].address
    )


def test_include(bench):
    bench.write("memory.ld", MEMORY)
    script = bench.write("script.ld", "INCLUDE memory.ld\nSECTIONS { .text : { *(.text) } > ram }")
    assert rvemu.assemble("nop", script=script).entry == 0x10001000


@pytest.mark.parametrize(
    ("script", "line", "message"),
    [
        ("SECTIONS {\n OVERLAY : { } }", 2, "command OVERLAY is not supported"),
        ("\nINPUT(a.o)", 2, "command INPUT is not supported"),
        ("SECTIONS {\n .text : { *(.text) \n", 3, "expected }"),
        ("SECTIONS {\n\n . = 1 +; }", 3, "a value is missing"),
        ("SECTIONS {\n .text : { *(.text) } > nowhere }", 2, "no memory region called nowhere"),
        ("SECTIONS { . = missing; }", 1, "missing is not defined"),
        ('\n\nASSERT(0, "no good")', 3, "no good"),
        ("MEMORY { m : o = 0, l = 4 }\nSECTIONS { .text : { *(.text) } > m }", 2, "m by 4 bytes"),
        (
            "SECTIONS { .text 0 : { *(.text) }\n.data 4 : { *(.data) } }",
            2,
            "overlaps section .text",
        ),
        ("SECTIONS { .text : { *(.text) . = 0; } }", 1, "moves . back"),
        ("SECTIONS { .text 0xfffffffc : { *(.text) } }", 1, "outside the 32-bit"),
        ("SECTIONS { . = end; .text : { *(.text) } end = .; }", 1, "never settle"),
    ],
)
def test_a_bad_script_is_refused_at_its_line(bench, script, line, message):
    with pytest.raises(rvemu.AssemblyError, match=rf"script.ld:{line}:\d+: error: .*{message}"):
        rvemu.assemble("nop; nop; .data; .word 1", script=bench.write("script.ld", script))


def test_default_layout():
    source = ".data; d: .word 1; .section .tcdm; t: .zero 8; .bss; b: .zero 4; .text; nop; c: nop"
    program = rvemu.assemble(source, "snitch")
    addresses = {name: symbol.address for name, symbol in program.symbols.items()}
    assert addresses == {"c": 0x80000004, "d": 0x80001000, "b": 0x80001004, "t": 0x10000000}
    assert program.entry == 0x80000000
    assert rvemu.assemble("nop; _start: nop").entry == 0x80000004


def test_too_much_for_the_scratchpad():
    with pytest.raises(rvemu.AssemblyError, match="overflows the region scratchpad by 8 bytes"):
        rvemu.assemble(".section .tcdm; .zero 128 * 1024 + 8", "snitch")
