# Storing into an array that a stream has begun to read
# options: --check
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    sw      a0, x, t0               # FIX: remove
    csrsi   STREAMS, 1
    fmv.d   fa0, ft0
    await_fpu
    exit
