# Kernels in plain RV32G: every cell is loaded and every result stored by an instruction.
#
# A multiply-add takes four cycles, so four cells are computed side by side, as a block of 2 x 2.
# The cells of a block have neighbours in common, and each of those is loaded once. Registers are
# handled in quads, named by their prefix: `fa` is fa0-fa3. The running sums are the quad `fs`,
#
#     fs0 fs1
#     fs2 fs3
#
# `ft`, `fa` and `f2` (f20-f23) hold cells, and the rest hold coefficients. A kernel defines:
#
#     setup     loads the coefficients
#     block     the loads and the arithmetic of one block, leaving the results in `fs`

.include "runtime.inc"

.if BLOCK_X != 2 || BLOCK_Y != 2
  .error "these macros compute blocks of 2 x 2 cells"
.endif

# ---- Loads --------------------------------------------------------------------------------------

.equ HALF_ROW, ROW / 16 * 8
.equ MIDDLE, AT_a + HALF_ROW            # a2 points here, from where most cells are in reach

# Load a cell, counted from the block's first. An offset reaches 2 KiB, which may be less than a
# plane, so for a far cell t1 is aimed nearby, and left there for the next.
.macro load register, z=0, y=0, x=0, array=a
  .set .Loffset, AT_\array + (\z) * PLANE + (\y) * ROW + (\x) * 8 - MIDDLE
  .if .Loffset >= -2048 && .Loffset < 2048
    fld     \register, .Loffset(a2)
  .else
    .if .Loffset - .Laim < -2048 || .Loffset - .Laim >= 2048
      aim_near .Loffset
    .endif
    fld     \register, .Loffset - .Laim(t1)
  .endif
.endm

.macro aim_near offset
  .if \offset > -4096 && \offset < 0
    .set .Laim, -2048
  .elseif \offset > 0 && \offset < 4088
    .set .Laim, 2040
  .else
    .set .Laim, (\offset + 2048) & -4096        # one `lui`
  .endif
    add_constant t1, a2, .Laim
.endm

# The block's own four cells, or those in another plane or array.
.macro square quad, z=0, array=a
    load    \quad\()0, \z, 0, 0, \array
    load    \quad\()1, \z, 0, 1, \array
    load    \quad\()2, \z, 1, 0, \array
    load    \quad\()3, \z, 1, 1, \array
.endm

# The same square with its sides pulled `d` cells apart: left and right, or up and down.
.macro wide_square quad, d
    load    \quad\()0, 0, 0, -\d
    load    \quad\()2, 0, 1, -\d
    load    \quad\()1, 0, 0, 1+\d
    load    \quad\()3, 0, 1, 1+\d
.endm

.macro tall_square quad, d
    load    \quad\()0, 0, -\d, 0
    load    \quad\()1, 0, -\d, 1
    load    \quad\()2, 0, 1+\d, 0
    load    \quad\()3, 0, 1+\d, 1
.endm

# Four cells of a row, from one left of the block to one right of it.
.macro row quad, z, y
  .irp x, 0, 1, 2, 3
    load    \quad\x, \z, \y, \x-1
  .endr
.endm

# ---- The arithmetic -----------------------------------------------------------------------------

# sums += weight * cells, given one cell for each sum. A block's first term starts the sums.
.macro term weight, top_left, top_right, bottom_left, bottom_right
  .if .Lstarted
    fmadd.d fs0, \weight, \top_left, fs0
    fmadd.d fs1, \weight, \top_right, fs1
    fmadd.d fs2, \weight, \bottom_left, fs2
    fmadd.d fs3, \weight, \bottom_right, fs3
  .else
    fmul.d  fs0, \weight, \top_left
    fmul.d  fs1, \weight, \top_right
    fmul.d  fs2, \weight, \bottom_left
    fmul.d  fs3, \weight, \bottom_right
    .set .Lstarted, 1
  .endif
.endm

.macro square_term weight, quad
    term    \weight, \quad\()0, \quad\()1, \quad\()2, \quad\()3
.endm

# The two terms of a star at distance `d` along an axis. In x and y, half the cells that they
# need are in the quad `inner`, from distance d - 1; the other half are loaded into `outer`.
.macro x_arms d, minus, plus, inner, outer
    wide_square \outer, \d
    term    \minus, \outer\()0, \inner\()0, \outer\()2, \inner\()2
    term    \plus, \inner\()1, \outer\()1, \inner\()3, \outer\()3
.endm

.macro y_arms d, minus, plus, inner, outer
    tall_square \outer, \d
    term    \minus, \outer\()0, \outer\()1, \inner\()0, \inner\()1
    term    \plus, \inner\()2, \inner\()3, \outer\()2, \outer\()3
.endm

.macro z_arms d, minus, plus
    square  fa, -\d
    square  f2, \d
    square_term \minus, fa
    square_term \plus, f2
.endm

# The nine terms of one plane of a box: four rows of cells, of which each row of weights needs two.
.macro box z, w0, w1, w2, w3, w4, w5, w6, w7, w8
    row     ft, \z, -1
    row     fa, \z, 0
    box_row ft, fa, \w0, \w1, \w2
    row     ft, \z, 1
    box_row fa, ft, \w3, \w4, \w5
    row     fa, \z, 2
    box_row ft, fa, \w6, \w7, \w8
.endm

.macro box_row upper, lower, left, middle, right
    term    \left, \upper\()0, \upper\()1, \lower\()0, \lower\()1
    term    \middle, \upper\()1, \upper\()2, \lower\()1, \lower\()2
    term    \right, \upper\()2, \upper\()3, \lower\()2, \lower\()3
.endm

# sums += cells
.macro add_cells top_left, top_right, bottom_left, bottom_right
    fadd.d  fs0, fs0, \top_left
    fadd.d  fs1, fs1, \top_right
    fadd.d  fs2, fs2, \bottom_left
    fadd.d  fs3, fs3, \bottom_right
.endm

# One instruction on whole quads: `quads fadd.d, fs, fs, ft`.
.macro quads operation, result, left, right
  .irp n, 0, 1, 2, 3
    \operation \result\n, \left\n, \right\n
  .endr
.endm

# sums *= weight
.macro scale weight
  .irp sum, fs0, fs1, fs2, fs3
    fmul.d  \sum, \weight, \sum
  .endr
.endm

# ---- The runtime's hooks ------------------------------------------------------------------------

.macro kernel_tables
.endm

.macro kernel_setup
    li      s6, MIDDLE
    li      s7, RESULT_AT + HALF_ROW
    setup
.endm

.macro kernel_run
    add     a2, a0, s6
    add     a3, a0, s7                  # between the two rows of results
    slli    a4, a1, 4
    add     a4, a4, a2
  .balign 32                            # the L0 cache holds just eight lines
next_block:
  .set .Lstarted, 0
  .set .Laim, 0
    block
    fsd     fs0, -HALF_ROW(a3)
    fsd     fs1, -HALF_ROW + 8(a3)
    fsd     fs2, ROW - HALF_ROW(a3)
    fsd     fs3, ROW - HALF_ROW + 8(a3)
    addi    a2, a2, 16
    addi    a3, a3, 16
    bne     a2, a4, next_block
.endm

.macro kernel_finish
    await_stores ft0, s2
.endm
