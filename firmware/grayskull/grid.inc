# How the cores share a grid, and keep in step. Beside the sizes in formulas.inc, the host gives:
#
#   CARDS, COLUMNS, ROWS        the cards, and the cores of each
#   STRIP, ROW_UNIT             a batch's width and height in cells
#   GROUPS, LANES, BANDS        strips are dealt over GROUPS columns of cores, which are repeated
#                               LANES times across the card, and rows over BANDS
#   BASE_STEP                   array n begins at n * BASE_STEP
#   DESCRIPTOR, BANK_STEP       and its window's descriptor is DESCRIPTOR + n * BANK_STEP
.include "card.inc"

.equ STRIP_BYTES, 2 * STRIP
.equ STRIPS, (WIDTH + STRIP - 1) / STRIP
.equ WORKING_CORES, GROUPS * BANDS

.equ TARGET, 0                          # the writer's windows; the reader has one for each array
.equ FIRST_CORE, 1
.equ ALL_CORES, 2

# Each hart gets: s2 = 0, to count steps; its bytes of a row, from s3 up to s4; and its rows, from
# s5 up to s6. A core with no share halts.
.macro share_grid reader, compute, writer
    space   arrivals, 4                 # in the first core: the cores that have ended this step
    space   steps_done, 4               # in each: the steps that all have ended
  .text
  .globl _start
_start:
    csrr    a0, mhartid
    srli    a0, a0, 2
    li      t0, COLUMNS * ROWS
    divu    a1, a0, t0                  # its card, which holds only its own rows
    remu    s7, a0, t0
    li      a0, HEIGHT
    deal    a2, a3, a0, a1, CARDS
    sub     a7, a3, a2
    li      t0, COLUMNS
    remu    a0, s7, t0
    divu    a1, s7, t0
    li      t0, GROUPS
    divu    a2, a0, t0                  # lane
    remu    a3, a0, t0                  # group
    li      t0, LANES
    bgeu    a2, t0, idle
    mul     a1, a1, t0
    add     a1, a1, a2                  # band
    li      t0, BANDS
    bgeu    a1, t0, idle
    li      t0, STEPS
    beqz    t0, idle

    li      a0, STRIPS
    deal    s3, s4, a0, a3, GROUPS
    scale_share s3, s4, STRIP_BYTES
    li      t0, 2 * WIDTH
    at_most s4, t0
    addi    a0, a7, ROW_UNIT - 1
    li      t0, ROW_UNIT
    divu    a0, a0, t0
    deal    s5, s6, a0, a1, BANDS
    scale_share s5, s6, ROW_UNIT
    at_most s6, a7
    li      s2, 0
    take_roles \reader, \compute, \writer
idle:
    halt
.endm

.macro scale_share first, end, unit
    li      t0, \unit
    mul     \first, \first, t0
    mul     \end, \end, t0
.endm

# Point a window at one array in even steps, and at another in odd ones.
.macro array_window number, even, odd
    andi    t0, s2, 1
    bnez    t0, .Lodd\@
    window  \number, (\even) * BASE_STEP, DESCRIPTOR + (\even) * BANK_STEP
    j       .Lchosen\@
.Lodd\@:
    window  \number, (\odd) * BASE_STEP, DESCRIPTOR + (\odd) * BANK_STEP
.Lchosen\@:
.endm

# The reader may not begin a step until every core's writes of the last have landed.
.macro reader_begins_step
    la      t0, steps_done
    sem.waitge t0, s2
    array_window 0, 0, SPARE
  .set .Larray, 1
  .rept ARRAYS - 1
    .if .Larray == SPARE
    array_window .Larray, SPARE, 0
    .else
    window  .Larray, .Larray * BASE_STEP, DESCRIPTOR + .Larray * BANK_STEP
    .endif
    .set .Larray, .Larray + 1
  .endr
.endm

.macro writer_begins_step
    array_window TARGET, SPARE, 0
.endm

# Each writer reports to the first core, whose writer tells them all once it has heard from all.
.macro writer_ends_step
  .if WORKING_CORES == 1
    la      t0, steps_done
    sem.add t0, s0
  .else
    window  FIRST_CORE, 0, IN_CORES
    la      t0, arrivals
    noc.inc FIRST_CORE, s0, t0
    bnez    s7, .Lreported\@
    li      t1, WORKING_CORES
    sem.wait t0, t1
    neg     t1, t1
    sem.add t0, t1
    window  ALL_CORES, 0, IN_CORES | (ROWS - 1) << 20 | (COLUMNS - 1) << 16
    la      t0, steps_done
    noc.inc ALL_CORES, s0, t0
.Lreported\@:
    noc.wbar
  .endif
.endm

.macro repeat_step again
    addi    s2, s2, 1
    li      t0, STEPS
    beq     s2, t0, .Lall_done\@
    j       \again
.Lall_done\@:
    halt
.endm

# rd = the bytes of a batch that begins at byte `start` of a row.
.macro batch_bytes rd, start
    sub     \rd, s4, \start
    li      t0, STRIP_BYTES
    at_most \rd, t0
.endm

# rd = the offset in an array of the row and the byte that two registers name.
.macro offset_of rd, row, byte
    li      t0, PITCH
    mul     \rd, \row, t0
    add     \rd, \rd, \byte
.endm
