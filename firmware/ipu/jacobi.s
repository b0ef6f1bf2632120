# jacobi: (((west + east) + north) + south) * 0.25, in binary32.
#
# From the host: CELL is 4, or 8 for float2, where a cell of the runtime is two columns.
# ODD says that the last such pair ends in the fixed boundary.

.equ NEIGHBOURS, 4
.equ PERIODIC, 0
.include "grid.inc"

.macro setup
    flw     fs0, quarter, t0
    li      t0, CELL
    mul     a6, s6, t0                  # bytes in a row of the piece
    sub     a7, gp, a6                  # and from its end to the next
.endm

# In both, t1 is in the row, t2 north of it, t3 south, and t4 in the result.
.macro scalar_row
    bsp.rpt s6, .Lrow_end
    flw     ft1, 8(t1)
    bsp.ld.w ft0, 4(t1!)
    fadd.s  ft0, ft0, ft1
    bsp.ld.w ft1, 4(t2!)
    fadd.s  ft0, ft0, ft1
    bsp.ld.w ft1, 4(t3!)
    fadd.s  ft0, ft0, ft1
    fmul.s  ft0, ft0, fs0
    bsp.st.w ft0, 4(t4!)
.Lrow_end:
.endm

# A pair's east neighbours straddle two aligned pairs, and are the next pair's west neighbours.
.macro paired_row
    flw     ft0, 0(t1)
    flw     ft1, 4(t1)
    vfcpka.s.s ft2, ft0, ft1
    addi    t1, t1, 8
    bsp.rpt s6, .Lrow_end
    flw     ft1, 4(t1)
    bsp.ld.w ft0, 8(t1!)
    vfcpka.s.s ft3, ft0, ft1
    vfadd.s ft0, ft2, ft3
    vfsgnj.s ft2, ft3, ft3
    bsp.ld.d ft1, 8(t2!)
    vfadd.s ft0, ft0, ft1
    bsp.ld.d ft1, 8(t3!)
    vfadd.s ft0, ft0, ft1
    vfmul.r.s ft0, ft0, fs0
    bsp.st.d ft0, 8(t4!)
.Lrow_end:
.endm

.macro restore_boundary
    add     t0, s10, s6
    li      t1, COLUMNS
    bne     t0, t1, .Lrestored
    add     t1, s1, a6
    add     t2, s2, a6
    bsp.rpt s5, .Lrestored
    lw      t0, -4(t1)
    sw      t0, -4(t2)
    add     t1, t1, gp
    add     t2, t2, gp
.Lrestored:
.endm

.macro compute
    sub     t2, s1, gp
    add     t3, s1, gp
    mv      t4, s2
    mv      t5, s5
row:
    add     t1, t2, gp
    addi    t1, t1, -4
  .if CELL == 4
    scalar_row
  .else
    paired_row
  .endif
    add     t2, t2, a7
    add     t3, t3, a7
    add     t4, t4, a7
    addi    t5, t5, -1
    bnez    t5, row
  .if ODD
    restore_boundary
  .endif
.endm

stencil setup, compute

.section .rodata
    .balign 4
quarter:
    .float  0.25
