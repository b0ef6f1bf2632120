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
  } > main
  .rodata : { *(.rodata .rodata.*) } > main
  .eh_frame : { *(.eh_frame) } > main
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) } > main
  .data ALIGN(0x1000) : { PROVIDE(__DATA_BEGIN__ = .); *(.data .data.*) } > main
  .tdata : { PROVIDE(__tdata_start = .); *(.tdata .tdata.*) } > main
  .tbss : { *(.tbss .tbss.*) } > main
  .init_array : {
    PROVIDE(__init_array_start = .); *(.preinit_array) *(SORT_BY_INIT_PRIORITY(.init_array.*))
    *(.init_array) PROVIDE(__init_array_end = .);
  } > main
  .fini_array : {
    PROVIDE(__fini_array_start = .); *(SORT_BY_INIT_PRIORITY(.fini_array.*))
    *(.fini_array) PROVIDE(__fini_array_end = .);
  } > main
  .got : { *(.got) } > main
  .sdata : {
    PROVIDE(__global_pointer$ = . + 0x800); *(.srodata .srodata.*) *(.sdata .sdata.*)
  } > main
  .sbss : { PROVIDE(_edata = .); PROVIDE(__bss_start = .); *(.sbss .sbss.*) } > main
  .bss : { *(.bss .bss.*) *(COMMON) } > main
  .end : { PROVIDE(__BSS_END__ = .); PROVIDE(_end = .); PROVIDE(end = .); } > main
"""


def default_script(main: Memory, scratchpad: Memory | None = None) -> str:
    """Without a scratchpad, .tcdm is one more data section."""
    text = f"MEMORY {{ main : ORIGIN = {main.base:#x}, LENGTH = {main.size:#x} }}\n"
    if scratchpad is None:
        return f"{text}SECTIONS {{{_SECTIONS}}}\n"
    base, size = scratchpad
    return (
        f"{text}MEMORY {{ scratchpad : ORIGIN = {base:#x}, LENGTH = {size:#x} }}\n"
        f"SECTIONS {{\n  .tcdm : {{ *(.tcdm .tcdm.*) }} > scratchpad{_SECTIONS}}}\n"
    )
