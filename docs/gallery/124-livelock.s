# A worker that does the same work for ever
# It should meet the others on each round, and get new orders.
.include "snitch.inc"
    bnez    a0, others
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
round:
    launch  2, WRITE, y, 64
    li      t0, 63
    frep.o  t0, 1
    fmv.d   ft2, fa0
    await_stream 2
    j       round                   # FIX: insert csrr zero, BARRIER; wfi
others:
    csrr    zero, BARRIER
    exit
