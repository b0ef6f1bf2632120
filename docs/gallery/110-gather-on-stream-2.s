# An indirect launch on stream 2
.include "snitch.inc"
    only    0
    la      t0, x
    scfgwi  t0, INDEX_BASE | 31
    la      t0, y
    scfgwi  t0, GATHER | 2          # FIX: scfgwi t0, READ | 2
    csrsi   STREAMS, 1
    fmv.d   fa0, ft2
    await_fpu
    exit
