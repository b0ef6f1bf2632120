# Any 2D stencil on the cluster's tile FPUs; formulas.inc says how to write one.
#
# While the cores compute one block, the DMA stores the one before and loads the next with its
# halo. A block at the edge is loaded whole, so each grid has rows to spare after its last.
# The host gives GRID_BYTES, HALOED_PITCH and INPUT_BYTES too, and fills `grids`. Bit n of BARE says
# that array n is read at offset 0 alone, so that its block needs no halo.
.include "blocks.inc"
.include "formulas.inc"

.equ HALOED_BYTES, (ABOVE + BLOCK_HEIGHT + BELOW) * HALOED_PITCH
.equ BLOCKS_X, (2 * WIDTH + BLOCK_ROW_BYTES - 1) / BLOCK_ROW_BYTES
.equ BLOCKS, BLOCKS_X * ((HEIGHT + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT)

# .Lblock = where an array's block lies among the inputs.
.macro locate array
  .set .Lblock, 0
  .set .Learlier, 0
  .rept \array
    .if (BARE >> .Learlier) & 1
      .set .Lblock, .Lblock + RESULT_BYTES
    .else
      .set .Lblock, .Lblock + HALOED_BYTES
    .endif
    .set .Learlier, .Learlier + 1
  .endr
.endm

.macro cell register, dy, dx, array=0
    locate  \array
  .if (BARE >> (\array)) & 1
    add_constant t0, s10, .Lblock
    tile.unpack \register, t0, s11
  .else
    add_constant t0, s8, .Lblock + (\dy) * HALOED_PITCH + 2 * (\dx)
    tile.unpack \register, t0, s9
  .endif
.endm

.macro stencil formula
  .section .tcdm, "aw", @nobits
  .balign 64
inputs:
    .zero   2 * INPUT_BYTES
results:
    .zero   2 * RESULT_BYTES
    coefficient_table
  .data
  .balign 64
given_coefficients:
    .zero   4 * COEFFICIENTS + 4
  .size given_coefficients, . - given_coefficients
  .bss
  .balign 64
grids:
    .zero   (ARRAYS + SPARE / ARRAYS) * GRID_BYTES
  .size grids, . - grids

    take_roles mover, STEPS, BLOCKS + 1
    tile.cfg FORMAT | ONE_BANK
    tile_in s3, inputs + ABOVE * HALOED_PITCH + MARGIN, HALOED_PITCH
    li      s9, HALOED_PITCH
  .if BARE
    tile_in s7, inputs, BLOCK_ROW_BYTES
    li      s11, BLOCK_ROW_BYTES
  .endif
    li      s4, STEPS
    li      s6, BLOCKS
next_step:
    beqz    s4, park
    li      s5, 0
next_block:
    alternate s8, s3, s5, INPUT_BYTES
  .if BARE
    alternate s10, s7, s5, INPUT_BYTES
  .endif
    barrier
    tile.acquire
    \formula
    tile.commit
    pack_result s5
    addi    s5, s5, 1
    bne     s5, s6, next_block
    barrier
    addi    s4, s4, -1
    j       next_step

    move_blocks
.endm

# s2 and s3 are the grid and the spare one, s4 counts steps, and s5 is the cores' block.
.macro move_blocks
mover:
  .if COEFFICIENTS
    la      a0, given_coefficients
    la      a1, coefficients
    li      a2, 4 * COEFFICIENTS
    dmsrc   a0, zero
    dmdst   a1, zero
    dmcpyi  zero, a2, 0
  .endif
    la      s2, grids
    la      s3, grids + SPARE * GRID_BYTES
    li      s4, STEPS
    li      s6, BLOCKS
move_step:
    await_dma
    beqz    s4, finish
    li      s5, 0
    li      a0, 0
    call    load_block
move_block:
    await_dma
    barrier
    addi    a0, s5, 1
    bgeu    a0, s6, 1f
    call    load_block
1:  beqz    s5, 2f
    addi    a0, s5, -1
    call    store_block
2:  addi    s5, s5, 1
    bleu    s5, s6, move_block
    mv      t0, s2
    mv      s2, s3
    mv      s3, t0
    addi    s4, s4, -1
    j       move_step

load_block:
    find_block
    addi    a1, a1, MARGIN - 2 * LEFT
    li      a2, ABOVE + BLOCK_HEIGHT + BELOW
    li      a3, 2 * LEFT + BLOCK_ROW_BYTES + 2 * RIGHT
    la      a4, inputs + MARGIN - 2 * LEFT
    alternate a4, a4, a0, INPUT_BYTES
  .set .Larray, 0
  .rept ARRAYS
    .if .Larray == 0
    add     a5, s2, a1
    .elseif .Larray == SPARE
    add     a5, s3, a1
    .else
    la      a5, grids + .Larray * GRID_BYTES
    add     a5, a5, a1
    .endif
    .if (BARE >> .Larray) & 1
    load_bare
    .else
    copy_rows a4, a5, a2, a3, HALOED_PITCH, PITCH
    add_constant a4, a4, HALOED_BYTES
    .endif
    .set .Larray, .Larray + 1
  .endr
    ret

store_block:
    find_block
    clip    a2, a4, HEIGHT, BLOCK_HEIGHT
    clip    a3, a5, 2 * WIDTH, BLOCK_ROW_BYTES
    add_constant a1, a1, ABOVE * PITCH + MARGIN
    add     a5, s3, a1
    la      a4, results
    alternate a4, a4, a0, RESULT_BYTES
    copy_rows a5, a4, a2, a3, PITCH, BLOCK_ROW_BYTES
    ret
.endm

# a4 and a5 point to where a halo would begin.
.macro load_bare
    add_constant a5, a5, ABOVE * PITCH + 2 * LEFT
    add_constant t2, a4, 2 * LEFT - MARGIN
    li      a6, BLOCK_HEIGHT
    li      a7, BLOCK_ROW_BYTES
    copy_rows t2, a5, a6, a7, BLOCK_ROW_BYTES, PITCH
    add_constant a4, a4, RESULT_BYTES
.endm

# For block a0: a4 = its first row, a5 = its first byte in a row, a1 = its offset in a grid.
.macro find_block
    li      t0, BLOCKS_X
    divu    a4, a0, t0
    remu    a5, a0, t0
    times   a4, a4, BLOCK_HEIGHT
    times   a5, a5, BLOCK_ROW_BYTES
    times   a1, a4, PITCH
    add     a1, a1, a5
.endm

# rd = min(end - start, most)
.macro clip rd, start, end, most
    li      \rd, \end
    sub     \rd, \rd, \start
    li      t0, \most
    bleu    \rd, t0, .Lclipped\@
    mv      \rd, t0
.Lclipped\@:
.endm
