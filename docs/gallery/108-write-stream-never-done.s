# Waiting for a write stream that was given too little
.include "snitch.inc"
    only    0
    launch  2, WRITE, y, 9          # FIX: launch 2, WRITE, y, 8
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 7
    frep.o  t0, 1
    fmv.d   ft2, fa0
1:  scfgri  t0, STATUS | 2
    bgez    t0, 1b
    exit
