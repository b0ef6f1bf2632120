# A 2D grid shared out over tiles and their workers, with a halo of one cell.
#
# From the host: a grid of ROWS x COLUMNS cells of CELL bytes, on TILE_ROWS x TILE_COLUMNS tiles,
# for STEPS steps. From the kernel: NEIGHBOURS (4 or 8), and PERIODIC. A halo beyond the edge of a
# grid that is not periodic keeps what the host put there.
#
# A kernel may read these, and change any a, t or f register:
#
#   s0   steps left, this one included      s7   worker
#   s1   the piece's first cell             s8   tile
#   s2   the same, in the next grid         s9   the piece's first row in the whole grid
#   s3   the puts that send the grid        s10  and its first column
#   s4   those that send the next           s11  cells from a grid's start to the piece
#   s5   rows of the piece, 0 if it is empty    gp   PITCH
#   s6   its columns                            tp   how many puts the worker has

.include "tile.inc"

# Every tile's arrays have the size of the largest, so an address means the same on all.
.equ TALLEST, (ROWS + TILE_ROWS - 1) / TILE_ROWS
.equ WIDEST, (COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS
.equ PITCH, (WIDEST + 2) * CELL
.equ GRID_BYTES, ((TALLEST + 2) * PITCH + 7) & -8
.equ WORKER_PUTS, (NEIGHBOURS + WORKERS - 1) / WORKERS * PUT_BYTES

    reserve grid, GRID_BYTES
    reserve spare_grid, GRID_BYTES
    reserve halo_puts, 2 * WORKERS * WORKER_PUTS
    reserve pieces, WORKERS * 8         # each worker's rows and columns, for the host to read

.section .rodata
directions:                             # rows down and columns across, the four sides first
    .byte   -1, 0,  1, 0,  0, -1,  0, 1,  -1, -1,  -1, 1,  1, -1,  1, 1

# Gives the tile's row and column in a0 and a1, and its height and width in a2 and a3.
.macro find_block
    li      t0, TILE_COLUMNS
    divu    a0, s8, t0
    remu    a1, s8, t0
    li      a2, ROWS
    part    s9, a2, a2, TILE_ROWS, a0
    li      a3, COLUMNS
    part    s10, a3, a3, TILE_COLUMNS, a1
.endm

# Cut the block among the workers, along the axis whose remainder is the smaller fraction.
.macro find_piece
    li      t0, WORKERS
    remu    t1, a2, t0
    remu    t2, a3, t0
    mul     t1, t1, a3
    mul     t2, t2, a2
    bgtu    t1, t2, .Lby_columns
    part    a4, s5, a2, WORKERS, s7
    li      a5, 0
    mv      s6, a3
    j       .Lcut
.Lby_columns:
    part    a5, s6, a3, WORKERS, s7
    li      a4, 0
    snez    s5, s6
    mul     s5, s5, a2
.Lcut:
    add     s9, s9, a4
    add     s10, s10, a5
    li      t0, WIDEST + 2
    addi    a4, a4, 1
    mul     s11, a4, t0
    add     s11, s11, a5
    addi    s11, s11, 1
    li      t0, CELL
    mul     t0, s11, t0
    la      s1, grid
    add     s1, s1, t0
    la      s2, spare_grid
    add     s2, s2, t0
    slli    t0, s7, 3
    la      t1, pieces
    add     t0, t0, t1
    sw      s5, 0(t0)
    sw      s6, 4(t0)
.endm

# One axis of a put. `other` comes in as -1, 0 or 1, and leaves as the neighbour's place.
# `from` and `to` count cells with the halo.
.macro aim other, from, to, length, place, size, tiles, total
    mv      t1, \other
    add     \other, \other, \place
    li      \from, 1
    li      \to, 1
    mv      \length, \size
    beqz    t1, .Laimed\@
    li      \length, 1
    li      t0, \tiles
  .if PERIODIC
    add     \other, \other, t0
    remu    \other, \other, t0
  .else
    bgeu    \other, t0, .Lnext_direction
  .endif
    bltz    t1, .Lbackwards\@
    mv      \from, \size                # our last cell is the neighbour's first halo
    li      \to, 0
    j       .Laimed\@
.Lbackwards\@:                          # our first is the halo after its last, wherever that is
    li      t0, \total % \tiles
    sltu    t0, \other, t0
    li      \to, \total / \tiles + 1
    add     \to, \to, t0
.Laimed\@:
.endm

# \row becomes the address of a cell in `grid`.
.macro locate row, column
    li      t0, CELL
    mul     \column, \column, t0
    mul     \row, \row, gp
    add     \row, \row, \column
    la      t0, grid
    add     \row, \row, t0
.endm

.macro write_put at
    sw      t2, \at + PUT_SOURCE(s3)
    sw      a4, \at + PUT_TILE(s3)
    sw      t3, \at + PUT_TARGET(s3)
    sw      a7, \at + PUT_RUN_BYTES(s3)
    sw      a6, \at + PUT_RUNS(s3)
    sw      gp, \at + PUT_SOURCE_STEP(s3)
    sw      gp, \at + PUT_TARGET_STEP(s3)
.endm

# Deal the directions out from the last worker down, since the first have the larger pieces.
.macro describe_puts
    li      t0, 2 * WORKER_PUTS
    mul     t0, t0, s7
    la      s4, halo_puts
    add     s4, s4, t0
    mv      s3, s4
    li      tp, 0
    li      t6, WORKERS - 1
    sub     t6, t6, s7
    j       .Lmore_directions
.Ldirection:
    la      t0, directions
    add     t0, t0, t6
    add     t0, t0, t6
    lb      a4, 0(t0)
    lb      a5, 1(t0)
    aim     a4, t2, t3, a6, a0, a2, TILE_ROWS, ROWS
    aim     a5, t4, t5, a7, a1, a3, TILE_COLUMNS, COLUMNS
    li      t0, TILE_COLUMNS
    mul     a4, a4, t0
    add     a4, a4, a5
    locate  t2, t4
    locate  t3, t5
    li      t0, CELL
    mul     a7, a7, t0
    write_put 0
    li      t0, GRID_BYTES
    add     t2, t2, t0
    add     t3, t3, t0
    write_put WORKER_PUTS
    addi    s3, s3, PUT_BYTES
    addi    tp, tp, 1
.Lnext_direction:
    addi    t6, t6, WORKERS
.Lmore_directions:
    li      t0, NEIGHBOURS
    bltu    t6, t0, .Ldirection
    mv      s3, s4
    addi    s4, s4, WORKER_PUTS
.endm

# The whole program. Each argument names a macro of the kernel:
#
#   setup     once
#   prepare   in each step, before the halos go out; it may change the piece
#   compute   the piece's next cells, from its present ones and those around; skipped if empty
#   conclude  in each step, after that
#   finish    once
.macro stencil setup, compute, prepare, conclude, finish
    .text
    .globl  _start
_start:
    identify s8, s7
    li      t0, TILE_ROWS * TILE_COLUMNS
    bgeu    s8, t0, stop
    li      gp, PITCH
    find_block
    find_piece
    describe_puts
    li      s0, STEPS
    beqz    s0, stop
    \setup
step:
    \prepare
    mv      t0, s3
    bsp.rpt tp, .Lqueued
    bsp.put t0                          # its source is read at the sync, when all have computed
    addi    t0, t0, PUT_BYTES
.Lqueued:
    bsp.sync
    beqz    s5, .Lcomputed
    \compute
.Lcomputed:
    \conclude
    swap    s1, s2
    swap    s3, s4
    addi    s0, s0, -1
    bnez    s0, step
    \finish
stop:
    halt
.endm
