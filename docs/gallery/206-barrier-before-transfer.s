# A barrier that is taken to wait for the DMA
# options: --check
.include "snitch.inc"
    li      t0, 8
    bne     a0, t0, work
    copy    input, x, 512
    csrr    zero, BARRIER           # FIX: insert await_dma
    wfi
work:
    csrr    zero, BARRIER
    fld     fa0, x, t0
    exit
