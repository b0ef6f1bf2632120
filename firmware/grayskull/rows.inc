# The paper's optimised way to move a grid, for any neighbourhood.
#
# A batch is 1024 cells of one row, and a core works down a strip that wide. Each row is read once,
# into a ring of slots, and the tile FPU unpacks the neighbours from where they lie. So the input
# buffers carry only tokens: a push says that a batch's rows have landed, and a pop that its first
# row may be overwritten.
.include "grid.inc"

.equ OUT, 16                            # the input buffers are numbered from 0
.equ SLOTS, ABOVE + BELOW + 2
.equ SLOT_BYTES, MARGIN + TILE_BYTES + (2 * RIGHT + 31) / 32 * 32
.equ ROW_STEP, ARRAYS * SLOT_BYTES      # a slot of each array, side by side

# Do something to each input buffer, whose number is INPUT.
.macro for_inputs count, statement:vararg
  .set INPUT, 0
  .rept \count
    \statement
    .set INPUT, INPUT + 1
  .endr
.endm

# a0 = the next row's offset, a1 = its bytes, a2 = its slot, a3 = the rows left to start,
# a4 = the batches left, a6 = the batch's bytes, s8 = the strip.
.macro row_reader inputs
    space   ring, SLOTS * ROW_STEP
    la      t0, ring
    li      t1, 1 << 20 | TILE_BYTES
    for_inputs \inputs, cb.cfg INPUT, t0, t1
    la      s9, ring + SLOTS * ROW_STEP
    li      s10, PITCH
reader_step:
    reader_begins_step
    mv      s8, s3
reader_strip:
    offset_of a0, s5, s8
    batch_bytes a6, s8
    add_constant a1, a6, MARGIN + 2 * RIGHT
    la      a2, ring
    sub     a4, s6, s5
    addi    a3, a4, ABOVE + BELOW
    for_inputs \inputs, cb.reserve zero, INPUT, s0  # the last strip is done with
reader_halo:
    call    start_row
    bgeu    a3, a4, reader_halo
reader_batch:
    noc.rbar
    for_inputs \inputs, cb.reserve zero, INPUT, s0  # and now the last batch's first slot
    for_inputs \inputs, cb.push INPUT, s0
    beqz    a3, 1f
    call    start_row
1:  addi    a4, a4, -1
    bnez    a4, reader_batch
    add_constant s8, s8, STRIP_BYTES
    bltu    s8, s4, reader_strip
    repeat_step reader_step

start_row:
  .set .Larray, 0
  .rept ARRAYS
    .if .Larray == SPARE
    start_own_cells .Larray
    .else
    noc.read .Larray, a2, a0, a1
    .endif
    add_constant a2, a2, SLOT_BYTES
    .set .Larray, .Larray + 1
  .endr
    add     a0, a0, s10
    addi    a3, a3, -1
    bne     a2, s9, 1f
    la      a2, ring
1:  ret
.endm

# The other cores are overwriting the spare array, so none of its halo is read.
.macro start_own_cells array
    addi    t0, a3, -1 - BELOW
    sub     t1, s6, s5
    bgeu    t0, t1, .Lhalo\@
    add_constant t2, a2, MARGIN
    add_constant t3, a0, MARGIN
    noc.read \array, t2, t3, a6
.Lhalo\@:
.endm

# Run a macro for each batch. s8 points into `slots`, at the batch's first row.
.macro for_batches batch
  .pushsection .rodata
  .balign 4
slots:                                  # twice round the ring, so that no index need wrap
  .set .Lslot, 0
  .rept 2 * SLOTS
    .word   ring + .Lslot % SLOTS * ROW_STEP + MARGIN
    .set .Lslot, .Lslot + 1
  .endr
  .popsection
    la      s9, slots + 4 * SLOTS
compute_step:
    mv      s10, s3
compute_strip:
    sub     s11, s6, s5
compute_round:
    addi    s8, s9, -4 * SLOTS
compute_batch:
    \batch
    addi    s8, s8, 4
    addi    s11, s11, -1
    beqz    s11, 1f
    bne     s8, s9, compute_batch
    j       compute_round
1:  add_constant s10, s10, STRIP_BYTES
    bltu    s10, s4, compute_strip
    repeat_step compute_step
.endm

# rd = where the batch's neighbours lie.
.macro neighbours rd, dy, dx, array=0
    lw      \rd, 4 * (ABOVE + (\dy))(s8)
  .if (\array) || (\dx)
    add_constant \rd, \rd, (\array) * SLOT_BYTES + 2 * (\dx)
  .endif
.endm

.macro row_writer
    li      s10, PITCH
writer_step:
    writer_begins_step
    mv      s8, s3
writer_strip:
    offset_of a0, s5, s8
    add_constant a0, a0, ABOVE * PITCH + MARGIN
    batch_bytes a1, s8
    sub     a4, s6, s5
writer_batch:
    cb.wait a2, OUT, s0
    noc.write TARGET, a2, a0, a1
    noc.wbar
    cb.pop  OUT, s0
    add     a0, a0, s10
    addi    a4, a4, -1
    bnez    a4, writer_batch
    add_constant s8, s8, STRIP_BYTES
    bltu    s8, s4, writer_strip
    writer_ends_step
    repeat_step writer_step
.endm
