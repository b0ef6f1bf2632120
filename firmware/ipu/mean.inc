# The mean of a number over a whole grid, at every step, with no sync of its own.
#
# Sums climb a tree, one level with each step's exchange:
#
#   each worker -> its tile -> the first tile of its row -> tile 0 -> `means`
#
# `means` is spread over all the tiles, MEANS_EACH to a tile, so a long run has room for it.
# The host sets `mean_weight`, one over the cells that count.

.equ MEANS_EACH, (STEPS + TILES - 1) / TILES
.equ LEVELS, 3                          # above the workers

# A sender: a put of one word, and that word.
.equ OUTGOING, PUT_BYTES
.equ SENDER_BYTES, 32

    reserve worker_senders, WORKERS * SENDER_BYTES
    reserve tile_sender, SENDER_BYTES
    reserve row_sender, SENDER_BYTES
    reserve grid_sender, SENDER_BYTES
    reserve worker_sums, 4 * WORKERS
    reserve tile_sums, 4 * TILE_COLUMNS
    reserve row_sums, 4 * TILE_ROWS
    reserve means, 4 * MEANS_EACH
    reserve mean_weight, 4

# The last workers have the smallest pieces, so each takes a level.
.equ TILE_ADDER, WORKERS - 1
.equ ROW_ADDER, (2 * WORKERS - 2) % WORKERS
.equ GRID_ADDER, (3 * WORKERS - 3) % WORKERS

# Aim the sender at t2 at entry \index of \array, on \tile.
.macro address_to tile, array, index
    addi    t0, t2, OUTGOING
    sw      t0, PUT_SOURCE(t2)
    sw      \tile, PUT_TILE(t2)
    slli    t0, \index, 2
    la      t1, \array
    add     t0, t0, t1
    sw      t0, PUT_TARGET(t2)
    li      t0, 4
    sw      t0, PUT_RUN_BYTES(t2)
    li      t0, 1
    sw      t0, PUT_RUNS(t2)
.endm

.macro unless_worker worker, label
    li      t0, \worker
    bne     s7, t0, \label
.endm

# From here on, sp is the worker's sender, and ra the tile's column.
.macro start_means
    li      t0, TILE_COLUMNS
    divu    t3, s8, t0
    remu    ra, s8, t0
    li      t0, SENDER_BYTES
    mul     t0, t0, s7
    la      sp, worker_senders
    add     sp, sp, t0
    mv      t2, sp
    address_to s8, worker_sums, s7
    unless_worker TILE_ADDER, 1f
    la      t2, tile_sender
    sub     t4, s8, ra
    address_to t4, tile_sums, ra
1:  unless_worker ROW_ADDER, 2f
    la      t2, row_sender
    address_to zero, row_sums, t3
2:
.endm

.macro send value, sender
    fsw     \value, OUTGOING(\sender)
    bsp.put \sender
.endm

.macro add_up array, count
    la      t0, \array
    li      t1, \count
    fmv.w.x ft0, zero
    bsp.rpt t1, .Ladded\@
    bsp.ld.w ft1, 4(t0!)
    fadd.s  ft0, ft0, ft1
.Ladded\@:
.endm

# Take what the last exchange brought one level up. s0 goes below 1 after the last step.
.macro climb
    unless_worker TILE_ADDER, 1f
    add_up  worker_sums, WORKERS
    la      t2, tile_sender
    send    ft0, t2
1:  bnez    ra, 3f
    unless_worker ROW_ADDER, 2f
    add_up  tile_sums, TILE_COLUMNS
    la      t2, row_sender
    send    ft0, t2
2:  bnez    s8, 3f
    unless_worker GRID_ADDER, 3f
    li      t3, STEPS - LEVELS
    sub     t3, t3, s0                  # the step whose sums have arrived
    bltz    t3, 3f
    li      t0, MEANS_EACH
    divu    t4, t3, t0
    remu    t3, t3, t0
    la      t2, grid_sender
    address_to t4, means, t3
    add_up  row_sums, TILE_ROWS
    flw     ft1, mean_weight, t0
    fmul.s  ft0, ft0, ft1
    send    ft0, t2
3:
.endm

# In each step, with the sum over the worker's piece.
.macro contribute sum
    send    \sum, sp
    climb
.endm

# After the last step, its sums have still to climb.
.macro finish_means
last_means:
    bsp.sync
    li      t0, -LEVELS
    beq     s0, t0, stop
    climb
    addi    s0, s0, -1
    j       last_means
.endm
