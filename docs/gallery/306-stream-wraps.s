# A stream that runs off the scratchpad
# options: --check
.include "snitch.inc"
    only    0
    launch  2, WRITE, 0x1001ff00, 64        # FIX: launch 2, WRITE, 0x1001fe00, 64
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 63
    frep.o  t0, 1
    fmv.d   ft2, fa0
    await_stream 2
    exit
