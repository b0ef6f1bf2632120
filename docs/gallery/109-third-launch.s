# Configuring a stream behind a queued launch
# A stream holds two jobs. The third must wait for the first, which only a later line would use up.
.include "snitch.inc"
    only    0
    launch  0, READ, x, 8
    scfgwi  t0, READ | 0
    scfgwi  t0, READ | 0            # FIX: remove
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 15
    frep.o  t0, 1
    fadd.d  fa0, fa0, ft0
    await_fpu
    exit
