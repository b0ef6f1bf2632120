# The SARIS paper's measurement, in place of the runtime's two programs (-D MEASURE=1).
#
# The cores call the kernel twice on the grid's first tile, reading mcycle before, between and
# after. The second call is the one that counts: it finds the instruction caches warm, and takes
# in the kernel's set-up and the closing barrier. During each call the mover imitates double
# buffering: it brings another tile into the other slot, and sends that tile's interior back out.

.equ CALLS, 2

.purgem core_program
.macro core_program
    add     s2, s0, tp
    li      sp, CALLS
    barrier                             # the tile has arrived
    csrr    t0, mcycle
measured_call:
    lw      s3, BLOCKS(s2)
    kernel_setup
    beqz    s3, called
    compute_tile
called:
    barrier
    csrr    t0, mcycle
    addi    sp, sp, -1
    bnez    sp, measured_call
.endm

.purgem mover_program
.macro mover_program grid
    la      s3, grid_\grid
    la      s4, spare_grid
    li      a0, 0
    jal     fetch_tile
    send_orders a7
    await_dma
    swap_slots
    li      s5, CALLS
    barrier
imitate:
    li      a0, 1
    jal     fetch_tile
    await_dma
    mv      s6, s0                      # there is no room for results: send the input instead
    add_constant s0, s0, AT_\grid - RESULT_AT
    li      a0, 1
    jal     store_tile
    mv      s0, s6
    await_dma
    barrier
    addi    s5, s5, -1
    bnez    s5, imitate

    swap_slots                          # hand in the measured tile, to be checked
    li      a0, 0
    jal     store_tile
    await_dma
.endm
