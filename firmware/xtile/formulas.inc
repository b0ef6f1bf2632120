# What a stencil's formula is written with, on any machine that has a tile FPU.
#
# A formula is a macro that works out one tile of cells and leaves it in d0. It may use sa, sb,
# d0 to d15 (which start as zeros), t0 and t1, and:
#
#   cell REGISTER, DY, DX[, ARRAY]    unpack each cell's neighbour; array 0 is the grid
#   coefficient REGISTER, NUMBER      fill with one of the host's coefficients
#
# The machine's own stencil.inc gives `cell`, and `stencil FORMULA`, which is the whole program.
# The host gives:
#
#   HEIGHT, WIDTH                     the cells that a step computes
#   ABOVE, BELOW, LEFT, RIGHT         how far the formula reaches
#   MARGIN, PITCH                     the bytes before a row's first computed cell, and in a row
#   ARRAYS, SPARE                     how many it reads; the array that changes places with the grid
#                                     after each step, which is among those only for a wave equation
#   STEPS, COEFFICIENTS
#   FORMAT                            0 for BF16, 1 for FP16

.equ ONE_BANK, 2                        # tile.cfg: 16 destination tiles

.macro coefficient register, number
    lw      t0, coefficients + 4 * (\number)
    tile.fill \register, t0
.endm

.macro coefficient_table
  .balign 4
coefficients:                           # as binary32
    .zero   4 * COEFFICIENTS
  .size coefficients, . - coefficients
.endm
