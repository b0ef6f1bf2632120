# A barrier that is taken to wait for the FPU
# This often works, since the store is only a few cycles late. So it is a warning.
# options: --check
.include "snitch.inc"
    bnez    a0, 1f
    fcvt.d.w fa0, zero
    fsd     fa0, y, t0
1:  csrr    zero, BARRIER           # FIX: insert await_fpu
    only    8
    copy    y, output, 8
    await_dma
    exit
