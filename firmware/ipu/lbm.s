# D2Q9 lattice Boltzmann in binary32, on a periodic grid with obstacles and one forced row.
#
# A cell is nine populations, which move in these directions (y grows with the row's number):
#
#     7 4 8
#     3 0 1
#     6 2 5
#
# Streaming, collision and the sum of speeds are one pass. The populations that arrive at a cell
# are in f0 to f8.

.equ NEIGHBOURS, 8
.equ PERIODIC, 1
.include "grid.inc"
.include "mean.inc"

.equ FORCED_ROW, (2 * ROWS - 2) % ROWS

    reserve obstacles, (TALLEST + 2) * (WIDEST + 2)     # a byte for each cell of a grid
    reserve parameters, 12              # omega; what forcing adds along an axis, and diagonally

.macro setup
    la      t0, parameters
  .irp register, f21, f22, f23          # omega, and the two pushes
    bsp.ld.w \register, 4(t0!)
  .endr
    la      t0, constants
  .irp register, f24, f25, f26, f27, f28, f29, f30
    bsp.ld.w \register, 4(t0!)
  .endr
    fmv.w.x f31, zero                   # the piece's sum of speeds
    li      t0, CELL
    mul     a6, s6, t0                  # bytes in a row of the piece
    sub     a7, gp, a6                  # and from its end to the next
    la      a5, obstacles
    add     a5, a5, s11
    li      a4, FORCED_ROW
    sub     a4, a4, s9                  # within the piece, if it is there
    start_means
.endm

.macro load_westward population, register, push
    flw     \register, 4 * \population(t1)
    flt.s   t0, \push, \register
    beqz    t0, .Lnot_forced
.endm

.macro turn_east population, register, opposite, push
    fsub.s  \register, \register, \push
    fsw     \register, 4 * \population(t1)
    flw     \register, 4 * \opposite(t1)
    fadd.s  \register, \register, \push
    fsw     \register, 4 * \opposite(t1)
.endm

# This follows the worker's own stores of the step before, with no sync between.
.macro force
    bgeu    a4, s5, .Lforced
    mul     t1, a4, gp
    add     t1, t1, s1
    li      t0, WIDEST + 2
    mul     t2, a4, t0
    add     t2, t2, a5
    add     t3, t2, s6
force_cell:
    lbu     t0, 0(t2)
    bnez    t0, .Lnot_forced
    load_westward 3, f3, f22
    load_westward 6, f6, f23
    load_westward 7, f7, f23
    turn_east 3, f3, 1, f22
    turn_east 6, f6, 8, f23
    turn_east 7, f7, 5, f23
.Lnot_forced:
    addi    t1, t1, CELL
    addi    t2, t2, 1
    bne     t2, t3, force_cell
.Lforced:
.endm

# The populations of three rows, each from the cell that it leaves. A pointer is at the one that
# comes from the west, whose number is given.
.macro pull pointer, eastward, still, westward
    flw     f\westward, 2 * CELL + 4 * (\westward - \eastward)(\pointer)
    flw     f\still, CELL + 4 * (\still - \eastward)(\pointer)
    bsp.ld.w f\eastward, CELL(\pointer!)
.endm

.macro store_cell first, rest:vararg
  .set .Lat, 0
  .irp register, \rest
    .set .Lat, .Lat + 4
    fsw     \register, .Lat(t4)
  .endr
    bsp.st.w \first, CELL(t4!)
.endm

# f += omega * (weighted density * shape - f)
.macro relax population, weighted, shape
    fmsub.s f17, \weighted, \shape, \population
    fmadd.s \population, f21, f17, \population
.endm

# Two opposite populations. \along is the velocity in the first one's direction.
.macro relax_pair forth, back, along, weighted
    fmul.s  f15, \along, f30
    fmadd.s f15, f15, \along, f13       # 1 - 1.5 u.u + 4.5 e^2
    fmadd.s f16, f29, \along, f15
    relax   \forth, \weighted, f16
    fnmsub.s f16, f29, \along, f15
    relax   \back, \weighted, f16
.endm

.macro sum_of_three into, a, b, c
    fadd.s  \into, \a, \b
    fadd.s  \into, \into, \c
.endm

.macro collide
    sum_of_three f10, f1, f5, f8
    sum_of_three f12, f3, f6, f7
    sum_of_three f9, f0, f2, f4
    sum_of_three f9, f9, f10, f12       # density
    fsub.s  f10, f10, f12
    fdiv.s  f10, f10, f9                # velocity in x
    sum_of_three f11, f2, f5, f6
    sum_of_three f12, f4, f7, f8
    fsub.s  f11, f11, f12
    fdiv.s  f11, f11, f9                # and in y
    fmul.s  f12, f10, f10
    fmadd.s f12, f11, f11, f12
    fnmsub.s f13, f28, f12, f27         # 1 - 1.5 u.u
    fsqrt.s f12, f12
    fadd.s  f31, f31, f12
    fmul.s  f14, f9, f24
    relax   f0, f14, f13
    fmul.s  f14, f9, f25
    relax_pair f1, f3, f10, f14
    relax_pair f2, f4, f11, f14
    fmul.s  f14, f9, f26
    fadd.s  f12, f10, f11
    relax_pair f5, f7, f12, f14
    fsub.s  f12, f11, f10
    relax_pair f6, f8, f12, f14
.endm

.macro compute
    addi    t2, s1, 4 * 1 - CELL
    sub     t1, t2, gp
    addi    t1, t1, 4 * (5 - 1)
    add     t3, t2, gp
    addi    t3, t3, 4 * (8 - 1)
    mv      t4, s2
    mv      a0, a5                      # the cell's obstacle byte,
    add     a1, a0, s6                  # the end of its row,
    mv      a2, s5                      # and the rows left
    li      a3, WIDEST + 2
cell:
    pull    t1, 5, 2, 6
    pull    t2, 1, 0, 3
    pull    t3, 8, 4, 7
    lbu     t0, 0(a0)
    addi    a0, a0, 1
    beqz    t0, fluid
    store_cell f0, f3, f4, f1, f2, f7, f8, f5, f6       # an obstacle sends each one back
    j       .Lstored
fluid:
    collide
    store_cell f0, f1, f2, f3, f4, f5, f6, f7, f8
.Lstored:
    bne     a0, a1, cell
  .irp pointer, t1, t2, t3, t4
    add     \pointer, \pointer, a7
  .endr
    add     a1, a1, a3
    sub     a0, a1, s6
    addi    a2, a2, -1
    bnez    a2, cell
.endm

.macro conclude
    contribute f31
    fmv.w.x f31, zero
.endm

stencil setup, compute, force, conclude, finish_means

.section .rodata
    .balign 4
constants:                              # the weights 4/9, 1/9 and 1/36; then f27 to f30
    .float  0.444444444444, 0.111111111111, 0.0277777777778, 1, 1.5, 3, 4.5
