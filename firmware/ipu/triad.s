# The STREAM triad, a[i] = b[i] + q * c[i]. No tile talks to another.
#
# From the host: the arrays hold VECTORS vectors of VECTOR bytes, of numbers of NUMBER bytes.
# REPEATED asks for multiply-accumulate and a loop that costs nothing.

.include "tile.inc"

.equ ARRAY_BYTES, (VECTORS + TILES - 1) / TILES * VECTOR

    reserve a, ARRAY_BYTES
    reserve b, ARRAY_BYTES
    reserve c, ARRAY_BYTES
    reserve q, 4

.macro compiled width, multiply, add
    beq     a0, a3, .Lswept
element:
    bsp.ld.\width ft0, VECTOR(a1!)
    bsp.ld.\width ft1, VECTOR(a2!)
    \multiply ft1, ft1, fs0
    \add    ft0, ft0, ft1
    bsp.st.\width ft0, VECTOR(a0!)
    bne     a0, a3, element
.endm

.macro repeated
    bsp.rpt s5, .Lswept
    bsp.ld.d ft0, 8(a1!)
    bsp.ld.d ft1, 8(a2!)
    vfmac.r.s ft0, ft1, fs0
    bsp.st.d ft0, 8(a0!)
.endm

.text
.globl _start
_start:
    identify s8, s7
    li      s5, VECTORS
    part    t2, s5, s5, TILES, s8       # the tile's share,
    part    s1, s5, s5, WORKERS, s7     # and the worker's
    li      t0, VECTOR
    mul     s1, s1, t0
    mul     s2, s5, t0
    flw     fs0, q, t0
    li      s0, STEPS
    beqz    s0, stop
step:
    la      a0, a
    la      a1, b
    la      a2, c
    add     a0, a0, s1
    add     a1, a1, s1
    add     a2, a2, s1
    add     a3, a0, s2
.if REPEATED
    repeated
.elseif VECTOR == 2
    compiled h, vfmul.h, vfadd.h
.elseif VECTOR == 4
    compiled w, fmul.s, fadd.s
.elseif NUMBER == 2
    compiled d, vfmul.r.h, vfadd.h
.else
    compiled d, vfmul.r.s, vfadd.s
.endif
.Lswept:
    addi    s0, s0, -1
    bnez    s0, step
stop:
    halt
