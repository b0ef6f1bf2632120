# jacobi: (((west + east) + north) + south) * 0.25, on a grid of NY x NX with a fixed boundary.
#
# The interior goes through the scratchpad in TILES tiles of TY x TX, two at a time. The host lists
# in `origins` the byte offset of each one's corner, halo included. Hart h takes the rows h,
# h + CORES and so on, two cells at a time.

.include "cluster.inc"

.equ GRID_ROW, NX * SCALAR      # bytes
.equ HALO_ROW, (TX + 2) * SCALAR
.equ TILE_ROW, TX * SCALAR

    .bss
    reserve grid, (NY * GRID_ROW)
    reserve spare_grid, (NY * GRID_ROW)
    reserve origins, (TILES * 4)

    .section .tcdm
.irp half, 0, 1
    reserve halo_\half, ((TY + 2) * HALO_ROW)
    reserve tile_\half, (TY * TILE_ROW)
.endr

# The descriptors. Field 0 is the cell's own column, except in WEST.
.equ NORTH, 0
.equ WEST, 1
.equ SOUTH, 2
.equ RESULT, 3

.macro mean cell, west, east, north, south
    fp      fadd, \cell, \west, \east
    fp      fadd, \cell, \cell, \north
    fp      fadd, \cell, \cell, \south
    fp      fmul, \cell, \cell, f31
.endm

.macro aim column
    base    NORTH, s0, ((\column + 1) * SCALAR)
    base    WEST, s0, (HALO_ROW + \column * SCALAR)
    base    SOUTH, s0, (2 * HALO_ROW + (\column + 1) * SCALAR)
    base    RESULT, s2, (\column * SCALAR)
.endm

    start   compute, mover

# s0, s1: this hart's first row in the halo buffer that is in use, and in the other
# s2, s3: the same, for the result    s4: steps left    s5: tiles left
compute:
    li      t0, TY + CORES - 1
    sub     a1, t0, a0
    li      t0, CORES
    divu    a1, a1, t0                  # its rows
    li      a2, TX / 2
    whole   f30, 1
    whole   f31, 4
    fp      fdiv, f31, f30, f31
    stride  0, (2 * SCALAR), NORTH, WEST, SOUTH, RESULT
    stride  1, (CORES * HALO_ROW), NORTH, WEST, SOUTH
    stride  1, (CORES * TILE_ROW), RESULT
    li      s4, STEPS
    beqz    s4, computed
compute_step:
    times   t1, a0, HALO_ROW
    la      s0, halo_0
    add     s0, s0, t1
    add_constant s1, s0, (halo_1 - halo_0)
    times   t1, a0, TILE_ROW
    la      s2, tile_0
    add     s2, s2, t1
    add_constant s3, s2, (tile_1 - tile_0)
    li      s5, TILES
compute_tile:
    barrier                             # it has arrived
    aim     0
    stx.loop 1, a1, 1f
    stx.loop 0, a2, 1f
    stx.ld2 f0, WEST, 0
    stx.ld2 f2, WEST, 2
    stx.ld2 f4, NORTH, 0
    stx.ld2 f6, SOUTH, 0
    mean    f8, f0, f2, f4, f6
    mean    f9, f1, f3, f5, f7
    stx.st2 f8, RESULT, 0
1:
  .if TX & 1
    aim     (TX - 1)
    stx.loop 1, a1, 1f
    stx.ld  f0, WEST, 0
    stx.ld  f2, WEST, 2
    stx.ld  f4, NORTH, 0
    stx.ld  f6, SOUTH, 0
    mean    f8, f0, f2, f4, f6
    stx.st  f8, RESULT, 0
1:
  .endif
    swap    s0, s1
    swap    s2, s3
    addi    s5, s5, -1
    bnez    s5, compute_tile
    barrier                             # the last tile is complete
    addi    s4, s4, -1
    bnez    s4, compute_step
computed:
    park

.macro copy_rows to, from, rows, bytes, to_row, from_row
    dmsrc   \from, zero
    dmdst   \to, zero
    li      t0, \from_row
    li      t1, \to_row
    dmstr   t0, t1
    li      t0, \rows
    dmrep   t0
    li      t0, \bytes
    dmcpyi  zero, t0, DMA_2D
.endm

# `tile` counts from the one at s8.
.macro fetch tile
    lw      t2, 4 * \tile(s8)
    add     t2, t2, s10
    copy_rows s1, t2, (TY + 2), HALO_ROW, HALO_ROW, GRID_ROW
.endm

.macro store_previous
    lw      t2, -4(s8)
    add     t2, t2, s11
    add_constant t2, t2, (GRID_ROW + SCALAR)
    copy_rows t2, s3, TY, TILE_ROW, GRID_ROW, TILE_ROW
.endm

# s0, s1: the halo buffer that the compute harts use, and the one to fill
# s2, s3: the tile that they write, and the one to store
# s4: steps left    s8, s9, s5: the origins of this tile, the first and the last
# s10, s11: the grid that this step reads, and the one that it writes
mover:
    la      s9, origins
    la      s5, origins + 4 * (TILES - 1)
    la      s10, grid
    la      s11, spare_grid
    li      s4, STEPS
    beqz    s4, moved
move_step:
    mv      s8, s9
    la      s0, halo_1
    la      s1, halo_0
    la      s2, tile_0
    la      s3, tile_1
    fetch   0
move_tile:
    swap    s0, s1
    await_dma
    barrier
    beq     s8, s5, 1f
    fetch   1
1:  beq     s8, s9, 1f
    store_previous
1:  swap    s2, s3
    addi    s8, s8, 4
    bleu    s8, s5, move_tile
    barrier
    store_previous
    await_dma
    swap    s10, s11
    addi    s4, s4, -1
    bnez    s4, move_step
moved:
    finish
