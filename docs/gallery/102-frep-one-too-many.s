# An FREP given the count, and not one less
# The other harts wait at the barrier, and the report leads from them to the hart that is stuck.
.include "snitch.inc"
    li      t0, 2
    bne     a0, t0, meet
    launch  0, READ, x, 64
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 64                  # FIX: li t0, 63
    frep.o  t0, 1
    fadd.d  fa0, fa0, ft0
    await_fpu
meet:
    csrr    zero, BARRIER
    exit
