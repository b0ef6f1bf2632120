# The card's numbers by name, and what every kernel begins with.
# The macros overwrite t0 and t1. Those that take a page count expect s0 to hold 1.

.equ TILE_BYTES, 2048

# The low bits of a window's descriptor
.equ IN_BANK, 0                         # | bank << 4
.equ INTERLEAVED, 1                     # | page bytes << 8
.equ IN_CORES, 2                        # | y1 << 20 | x1 << 16 | y0 << 12 | x0 << 8

# Send each of a core's three harts to its label, with s0 = 1 and s1 = the core's number.
.macro take_roles reader, compute, writer
    li      s0, 1
    csrr    t0, mhartid
    srli    s1, t0, 2
    andi    t0, t0, 3
    bne     t0, zero, .Lnot_reader\@
    j       \reader
.Lnot_reader\@:
    bne     t0, s0, .Lnot_compute\@
    j       \compute
.Lnot_compute\@:
    j       \writer
.endm

# End this hart. The run ends with the last.
.macro halt
    wfi
.endm

# Room in the SRAM, aligned so that it is congruent with any aligned address in DRAM.
.macro space name, bytes
  .pushsection .bss
  .balign 32
\name:
    .zero   \bytes
  .size \name, . - \name
  .popsection
.endm

# Make a circular buffer, and the room for its ring. Its producer usually does this.
.macro buffer number, name, pages, page_bytes=TILE_BYTES
    space   \name, (\pages) * (\page_bytes)
    la      t0, \name
    li      t1, (\pages) << 20 | (\page_bytes)
    cb.cfg  \number, t0, t1
.endm

.macro window number, base, descriptor
    li      t0, \base
    li      t1, \descriptor
    noc.win \number, t0, t1
.endm

.macro add_constant rd, rs, value
  .if (\value) >= -2048 && (\value) < 2048
    addi    \rd, \rs, \value
  .else
    li      t1, \value
    add     \rd, \rs, t1
  .endif
.endm

# rd = min(rd, limit)
.macro at_most rd, limit
    bleu    \rd, \limit, .Lsmall\@
    mv      \rd, \limit
.Lsmall\@:
.endm

# Deal `total` items over a constant number of takers. Taker `index` gets those from `first` up to
# `end`; the first takers get one more.
.macro deal first, end, total, index, takers
    li      t0, \takers
    remu    t1, \total, t0
    divu    t0, \total, t0
    mul     \first, t0, \index
    sltu    \end, \index, t1
    add     \end, \end, t0
    at_most t1, \index
    add     \first, \first, t1
    add     \end, \end, \first
.endm
