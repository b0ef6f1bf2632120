# A block is TILES_Y x TILES_X tiles, one for each core. The last hart moves blocks with the DMA,
# and the cluster's barrier stands in for circular buffers. The host also gives CORES.
.include "cluster.inc"

.equ SIDE, 32
.equ ROW_BYTES, 64                      # of a tile
.equ BLOCK_HEIGHT, SIDE * TILES_Y
.equ BLOCK_ROW_BYTES, ROW_BYTES * TILES_X
.equ RESULT_BYTES, BLOCK_HEIGHT * BLOCK_ROW_BYTES

# Go to `mover` on the DMA core. A core with a tile falls through, with its row in s0, its column
# in s1 and its first place in `results` in s2. Any other only keeps up with the barriers.
.macro take_roles mover, rounds, barriers
  .data
  .balign 64
tohost:
    .dword  0
  .text
  .globl _start
_start:
    csrr    s0, mhartid
    li      t0, CORES
    beq     s0, t0, \mover
    bgtu    s0, t0, park
    li      t0, TILES_Y * TILES_X
    bltu    s0, t0, has_tile
    li      s0, \rounds
    beqz    s0, park
1:  li      s1, \barriers
2:  barrier
    addi    s1, s1, -1
    bnez    s1, 2b
    addi    s0, s0, -1
    bnez    s0, 1b
    j       park
finish:
    li      t0, 1
    sw      t0, tohost, t1
park:
    wfi
    j       park
has_tile:
    li      t0, TILES_X
    remu    s1, s0, t0
    divu    s0, s0, t0
    tile_in s2, results, BLOCK_ROW_BYTES
.endm

# rd = where this core's tile lies in a block.
.macro tile_in rd, block, pitch
    times   \rd, s0, SIDE * (\pitch)
    times   t1, s1, ROW_BYTES
    add     \rd, \rd, t1
    la      t1, \block
    add     \rd, \rd, t1
.endm

# rd = the first or the second of two buffers, as `count` is even or odd.
.macro alternate rd, first, count, bytes
    andi    t1, \count, 1
    neg     t1, t1
    li      t0, \bytes
    and     t1, t1, t0
    add     \rd, \first, t1
.endm

# Start copying `rows` rows of `bytes`. The last two are constants, and the rest registers.
.macro copy_rows to, from, rows, bytes, to_pitch, from_pitch
    dmsrc   \from, zero
    dmdst   \to, zero
    li      t0, \from_pitch
    li      t1, \to_pitch
    dmstr   t0, t1
    dmrep   \rows
    dmcpyi  zero, \bytes, DMA_2D
.endm

# Pack the committed d0 into the results of an even or an odd block.
.macro pack_result block
    alternate a0, s2, \block, RESULT_BYTES
    li      t0, BLOCK_ROW_BYTES
    tile.wait
    tile.pack d0, a0, t0
    tile.release
.endm
