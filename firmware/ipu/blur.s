# The 3x3 Gaussian blur of RGBA pixels, as a compiler would write it. Per channel:
#
#     ((((NW + NE) + SW) + SE) * 1/16 + centre * 1/4) + (((E + W) + S) + N) * 1/8
#
# From the host: CELL is 16 for binary32, or 8 for binary16. VECTOR is the bytes that an
# instruction works on, 4 or 8. STAGED computes between dense copies of a piece, as Poplar does.

.equ NEIGHBOURS, 8
.equ PERIODIC, 0
.include "grid.inc"

.macro sum into, from
  .if VECTOR == 4
    fadd.s  \into, \into, \from
  .elseif CELL == 16
    vfadd.s \into, \into, \from
  .else
    vfadd.h \into, \into, \from
  .endif
.endm

.macro scale into, weight
  .if VECTOR == 4
    fmul.s  \into, \into, \weight
  .elseif CELL == 16
    vfmul.r.s \into, \into, \weight
  .else
    vfmul.r.h \into, \into, \weight
  .endif
.endm

# Offset 0 is a pointer's last use in a pixel, and takes it on to the next.
.macro access direction, register, offset, pointer
  .if (\offset) == 0 && VECTOR == 4
    bsp.\direction\().w \register, CELL(\pointer!)
  .elseif (\offset) == 0
    bsp.\direction\().d \register, CELL(\pointer!)
  .else
    \direction\()_at \register, \offset, \pointer
  .endif
.endm

.macro ld_at register, offset, pointer
  .if VECTOR == 4
    flw     \register, \offset(\pointer)
  .else
    fld     \register, \offset(\pointer)
  .endif
.endm

.macro st_at register, offset, pointer
  .if VECTOR == 4
    fsw     \register, \offset(\pointer)
  .else
    fsd     \register, \offset(\pointer)
  .endif
.endm

.macro load_row west, middle, east, offset, pointer
    ld_at   \east, \offset + 2 * CELL, \pointer
    ld_at   \middle, \offset + CELL, \pointer
    access  ld, \west, \offset, \pointer
.endm

# t1, t2 and t3 are at the west neighbours in three rows, and t4 at the result.
.macro vector offset
    load_row ft0, ft1, ft2, \offset, t1
    load_row ft3, ft4, ft5, \offset, t2
    load_row ft6, ft7, ft8, \offset, t3
    sum     ft0, ft2
    sum     ft0, ft6
    sum     ft0, ft8
    scale   ft0, fs0
    scale   ft4, fs1
    sum     ft0, ft4
    sum     ft5, ft3
    sum     ft5, ft7
    sum     ft5, ft1
    scale   ft5, fs2
    sum     ft0, ft5
    access  st, ft0, \offset, t4
.endm

# Blur the piece whose first cell's north-west neighbour is at t1, into t4.
.macro blur pitch, result_pitch
    add     t2, t1, \pitch
    add     t3, t2, \pitch
    sub     a0, \pitch, a6
    sub     a1, \result_pitch, a6
    add     t5, t4, a6                  # the end of the result's row
    mul     t6, s5, \result_pitch
    add     t6, t6, t4
pixel:
  .set .Loffset, CELL
  .rept CELL / VECTOR
    .set .Loffset, .Loffset - VECTOR
    vector  .Loffset
  .endr
    bne     t4, t5, pixel
    add     t1, t1, a0
    add     t2, t2, a0
    add     t3, t3, a0
    add     t4, t4, a1
    add     t5, t5, \result_pitch
    bne     t4, t6, pixel
.endm

.macro setup
    la      t0, weights
    flw     fs0, 0(t0)
    flw     fs1, 4(t0)
    flw     fs2, 8(t0)
    li      t0, CELL
    mul     a6, s6, t0                  # bytes in a row of the piece
  .if STAGED
    addi    a7, a6, 2 * CELL            # and with its halo
    li      t0, 2 * STAGE_BYTES
    mul     t0, t0, s7
    la      a4, stages
    add     a4, a4, t0                  # the copy of the piece
    li      t0, STAGE_BYTES
    add     a5, a4, t0                  # and the result
  .endif
.endm

.macro direct
    sub     t1, s1, gp
    addi    t1, t1, -CELL
    mv      t4, s2
    blur    gp, gp
.endm

# Copy \rows rows of \bytes from t1 to t2.
.macro copy_rows name, rows, bytes, from_pitch, to_pitch
    mul     t3, \rows, \to_pitch
    add     t3, t3, t2
\name:
    bsp.copy t2, t1, \bytes
    add     t1, t1, \from_pitch
    add     t2, t2, \to_pitch
    bne     t2, t3, \name
.endm

.macro staged
    sub     t1, s1, gp
    addi    t1, t1, -CELL
    mv      t2, a4
    addi    t0, s5, 2
    copy_rows copy_in, t0, a7, gp, a7
    mv      t1, a4
    mv      t4, a5
    blur    a7, a6
    mv      t1, a5
    mv      t2, s2
    copy_rows copy_out, s5, a6, a6, gp
.endm

.if STAGED
  # Room for the largest piece with its halo, whichever way a block is cut.
  .equ .Lby_row, ((TALLEST + WORKERS - 1) / WORKERS + 2) * (WIDEST + 2)
  .equ .Lby_column, (TALLEST + 2) * ((WIDEST + WORKERS - 1) / WORKERS + 2)
  .if .Lby_row > .Lby_column
    .equ STAGE_BYTES, .Lby_row * CELL
  .else
    .equ STAGE_BYTES, .Lby_column * CELL
  .endif
    reserve stages, WORKERS * 2 * STAGE_BYTES
    stencil setup, staged
.else
    stencil setup, direct
.endif

.section .rodata
    .balign 4
weights:
.irp weight, 0.0625, 0.25, 0.125
  .if CELL == 16
    .float  \weight
  .else
    .float16 \weight, 0
  .endif
.endr
