# An FPU fence that is taken to wait for a write stream
# options: --check
.include "snitch.inc"
    bnez    a0, 1f
    launch  2, WRITE, y, 1
    csrsi   STREAMS, 1
    fcvt.d.w ft2, zero
    await_fpu
    csrr    zero, BARRIER           # FIX: insert await_stream 2
    wfi
1:  csrr    zero, BARRIER
    only    8
    copy    y, output, 8
    await_dma
    exit
