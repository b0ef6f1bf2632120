# Writing a few more elements than were launched
# Up to four wait in the stream's queue, so nothing hangs.
# options: --check
.include "snitch.inc"
    only    0
    launch  2, WRITE, y, 7          # FIX: launch 2, WRITE, y, 8
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 7
    frep.o  t0, 1
    fmv.d   ft2, fa0
    await_fpu
    exit
