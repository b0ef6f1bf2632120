# What the STX kernels share. The barrier and the DMA are the Snitch cluster's.
#
# The host defines CORES, STEPS, and SCALAR: the bytes in a number, 4 or 8. Harts below CORES
# compute, and the next one moves the data. Macros overwrite t0 and t1.

.include "../snitch/cluster.inc"

# fp fadd, f0, f1, f2: an instruction in the kernel's precision.
.macro fp name, operands:vararg
  .if SCALAR == 4
    \name\().s \operands
  .else
    \name\().d \operands
  .endif
.endm

# rd = the whole number `value`.
.macro whole rd, value
    li      t0, \value
  .if SCALAR == 4
    fcvt.s.w \rd, t0
  .else
    fcvt.d.w \rd, t0
  .endif
.endm

# The array begins `offset` bytes after rs.
.macro base array, rs, offset=0
  .if \offset
    add_constant t0, \rs, \offset
    fp      stx.base, \array, t0
  .else
    fp      stx.base, \array, \rs
  .endif
.endm

# The bytes to a step of the counter i_k, in each of the arrays.
.macro stride k, bytes, arrays:vararg
    li      t0, \bytes
  .irp array, \arrays
    stx.stride \array, \k, t0
  .endr
.endm

.macro swap a, b
    mv      t0, \a
    mv      \a, \b
    mv      \b, t0
.endm

# A symbol for `bytes` of room.
.macro reserve name, bytes
    .balign 8
\name:
    .zero   \bytes
    .size   \name, \bytes
.endm

# Each hart goes to its own program, and a compute hart has its number in a0.
.macro start compute, mover
    .data
    reserve tohost, 8
    .text
    .globl  _start
_start:
    csrr    a0, mhartid
    li      t0, CORES
    bltu    a0, t0, \compute
    j       \mover
.endm

.macro park
.Lparked\@:
    wfi
    j       .Lparked\@
.endm

.macro finish
    li      t0, 1
    sw      t0, tohost, t1
    park
.endm
