# c = a x b, for an M x K and a K x N matrix that the host has padded to whole blocks.
#
# Each core keeps one tile of c in d0. A round adds the product of one tile of a and one of b,
# while the DMA fetches the next column of a's tiles and the next row of b's.
.include "blocks.inc"

.equ DEPTH, K / SIDE                    # rounds for one block of c
.equ BLOCKS_X, 2 * N / BLOCK_ROW_BYTES
.equ BLOCKS, BLOCKS_X * (M / BLOCK_HEIGHT)
.equ LEFT_BYTES, BLOCK_HEIGHT * ROW_BYTES
.equ OPERAND_BYTES, LEFT_BYTES + SIDE * BLOCK_ROW_BYTES

.section .tcdm, "aw", @nobits
.balign 64
operands:
    .zero   2 * OPERAND_BYTES
results:
    .zero   2 * RESULT_BYTES

.macro matrix name, rows, columns
\name:
    .zero   2 * \rows * \columns
  .size \name, . - \name
.endm

.bss
.balign 64
    matrix  a, M, K
    matrix  b, K, N
    matrix  c, M, N

    take_roles mover, 1, BLOCKS * DEPTH + 1
    tile.cfg FORMAT
    times   s3, s0, SIDE * ROW_BYTES
    la      t1, operands
    add     s3, s3, t1                  # its tile of a
    times   s4, s1, ROW_BYTES
    la      t1, operands + LEFT_BYTES
    add     s4, s4, t1                  # and of b
    li      s5, 0                       # rounds
    li      s6, 0                       # blocks
    li      s9, BLOCK_ROW_BYTES
next_block:
    tile.acquire
    li      s7, DEPTH
next_round:
    alternate a0, s3, s5, OPERAND_BYTES
    add     a1, s4, t1
    barrier
    tile.unpack sa, a0, zero
    tile.unpack sb, a1, s9
    tile.matmul d0, sa, sb
    addi    s5, s5, 1
    addi    s7, s7, -1
    bnez    s7, next_round
    tile.commit
    pack_result s6
    addi    s6, s6, 1
    li      t0, BLOCKS
    bne     s6, t0, next_block
    barrier
    j       park

# a4 and a5 = the first row of a block of c, and the first byte in a row.
.macro find_block block
    li      t0, BLOCKS_X
    divu    a4, \block, t0
    remu    a5, \block, t0
    times   a4, a4, BLOCK_HEIGHT
    times   a5, a5, BLOCK_ROW_BYTES
.endm

# The mover is a round ahead of the cores. s2 and s3 point into a and b, and s8 counts the blocks
# that it has stored.
mover:
    li      s5, 0
    li      s6, 0
    li      s8, 0
fetch_block:
    find_block s6
    times   s2, a4, 2 * K
    la      t1, a
    add     s2, s2, t1
    la      s3, b
    add     s3, s3, a5
    li      s7, DEPTH
fetch_round:
    la      a0, operands
    alternate a0, a0, s5, OPERAND_BYTES
    li      a2, BLOCK_HEIGHT
    li      a3, ROW_BYTES
    copy_rows a0, s2, a2, a3, ROW_BYTES, 2 * K
    add_constant a0, a0, LEFT_BYTES
    li      a2, SIDE
    li      a3, BLOCK_ROW_BYTES
    copy_rows a0, s3, a2, a3, BLOCK_ROW_BYTES, 2 * N
    addi    s2, s2, ROW_BYTES
    add_constant s3, s3, SIDE * 2 * N
    await_dma
    barrier
    beq     s8, s6, 1f                  # the cores have just begun a block, so the last is packed
    call    store_block
1:  addi    s5, s5, 1
    addi    s7, s7, -1
    bnez    s7, fetch_round
    addi    s6, s6, 1
    li      t0, BLOCKS
    bne     s6, t0, fetch_block
    barrier
    call    store_block
    await_dma
    j       finish

store_block:
    find_block s8
    times   a4, a4, 2 * N
    la      a1, c
    add     a1, a1, a4
    add     a1, a1, a5
    la      a0, results
    alternate a0, a0, s8, RESULT_BYTES
    li      a2, BLOCK_HEIGHT
    li      a3, BLOCK_ROW_BYTES
    copy_rows a1, a0, a2, a3, 2 * N, BLOCK_ROW_BYTES
    addi    s8, s8, 1
    ret
