# The streaming benchmark: copy ROWS rows of ROW_BYTES from DRAM to DRAM, through a buffer of one
# page. The compute hart does nothing. The host also gives:
#
#   TAKERS                      the cores that the rows are dealt over
#   SOURCE, OUTPUT_BASE         the input's descriptor; the output's address in bank 1
#   READ_BYTES, WRITE_BYTES     the size of each side's requests
#   SYNC                        1 for a barrier after each request, and not after each row
#   SCATTERED                   1 if each request goes one row further down than the last
#   EXTRA_READS                 how many of the rows before are read first, and thrown away
#   LOCAL_COPY                  1 to read into a scratch row, and copy that into the buffer
.include "card.inc"

.equ ROW, 0                             # the buffer
.equ DRAM, 0                            # each side's window

# Move the row at offset s2 to or from a0, in requests of `bytes`.
.macro move_row request, barrier, bytes
    mv      a1, s2
    li      a2, \bytes
    add     a3, a0, s4
  .if SCATTERED
    add     a4, a2, s4
  .endif
.Lrequest\@:
    \request DRAM, a0, a1, a2
  .if SYNC
    \barrier
  .endif
    add     a0, a0, a2
  .if SCATTERED
    add     a1, a1, a4
    bltu    a1, s5, .Lwithin\@
    sub     a1, a1, s5
.Lwithin\@:
  .else
    add     a1, a1, a2
  .endif
    bne     a0, a3, .Lrequest\@
  .if !SYNC
    \barrier
  .endif
.endm

.globl _start
_start:
    csrr    a1, mhartid
    srli    a1, a1, 2
    li      t0, TAKERS
    bgeu    a1, t0, done
    li      a0, ROWS
    deal    s2, s3, a0, a1, TAKERS
    li      s4, ROW_BYTES
    mul     s2, s2, s4                  # this core's offsets, from s2 up to s3
    mul     s3, s3, s4
    li      s5, ROWS * ROW_BYTES
    take_roles reader, done, writer

reader:
    window  DRAM, 0, SOURCE
    buffer  ROW, row, 1, ROW_BYTES
read_row:
    cb.reserve s6, ROW, s0
  .if EXTRA_READS
    space   unwanted, EXTRA_READS * ROW_BYTES
    la      a0, unwanted
    la      a3, unwanted + EXTRA_READS * ROW_BYTES
    add_constant a1, s2, (ROWS - EXTRA_READS % ROWS) * ROW_BYTES
1:  remu    a1, a1, s5
    noc.read DRAM, a0, a1, s4
    add     a0, a0, s4
    add     a1, a1, s4
    bne     a0, a3, 1b
  .endif
  .if LOCAL_COPY
    space   scratch, ROW_BYTES
    la      a0, scratch
    move_row noc.read, noc.rbar, READ_BYTES
    la      a0, scratch
    noc.copy s6, a0, s4
  .else
    mv      a0, s6
    move_row noc.read, noc.rbar, READ_BYTES
  .endif
    cb.push ROW, s0
    add     s2, s2, s4
    bne     s2, s3, read_row
    halt

writer:
    window  DRAM, OUTPUT_BASE, IN_BANK | 1 << 4
write_row:
    cb.wait a0, ROW, s0
    move_row noc.write, noc.wbar, WRITE_BYTES
    cb.pop  ROW, s0
    add     s2, s2, s4
    bne     s2, s3, write_row
done:
    halt
