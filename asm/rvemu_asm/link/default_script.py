"""The layout of a program that comes with no linker script."""

from typing import NamedTuple


class Memory(NamedTuple):
    base: int
    size: int


# Data starts on a page of its own, so that a store to it is never near code.
_SECTIONS = """
  .text : {
    *(.text.init .init) *(.text.unlikely .text.unlikely.*) *(.text.exit .text.exit.*)
    *(.text.startup .text.startup.*) *(.text.hot .text.hot.*) *(.text .text.*) *(.fini)
  }
  .rodata : { *(.rodata .rodata.*) }
  .eh_frame : { *(.eh_frame) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }
  . = ALIGN(0x1000);
  .data : { PROVIDE(__DATA_BEGIN__ = .); *(.data .data.*) }
  .tdata : { PROVIDE(__tdata_start = .); *(.tdata .tdata.*) PROVIDE(__tdata_end = .); }
  .tbss : { *(.tbss .tbss.*) PROVIDE(__tbss_end = .); }
  .init_array : {
    PROVIDE(__init_array_start = .); *(.preinit_array) *(SORT_BY_INIT_PRIORITY(.init_array.*))
    *(.init_array) PROVIDE(__init_array_end = .);
  }
  .fini_array : {
    PROVIDE(__fini_array_start = .); *(SORT_BY_INIT_PRIORITY(.fini_array.*))
    *(.fini_array) PROVIDE(__fini_array_end = .);
  }
  .got : { *(.got) }
  .sdata : {
    PROVIDE(__global_pointer$ = . + 0x800); *(.srodata .srodata.*) *(.sdata .sdata.*)
  }
  .sbss : { PROVIDE(_edata = .); PROVIDE(__bss_start = .); *(.sbss .sbss.*) }
  .bss : { *(.bss .bss.*) *(COMMON) }
  .end : { PROVIDE(__BSS_END__ = .); PROVIDE(_end = .); PROVIDE(end = .); }
"""


def default_script(main: Memory, scratchpad: Memory | None = None) -> str:
    """Without a scratchpad, .tcdm is one more data section."""
    lines = ["SECTIONS {"]
    if scratchpad:
        base, size = scratchpad
        lines.insert(0, f"MEMORY {{ scratchpad : ORIGIN = {base:#x}, LENGTH = {size:#x} }}")
        lines.append("  .tcdm : { *(.tcdm .tcdm.*) } > scratchpad")
    complaint = f"the program does not fit the {main.size:,} bytes of memory at {main.base:#x}"
    lines += [f"  . = {main.base:#x};", _SECTIONS.strip("\n")]
    lines += [f'  ASSERT(. <= {main.base + main.size:#x}, "{complaint}")', "}", ""]
    return "\n".join(lines)
