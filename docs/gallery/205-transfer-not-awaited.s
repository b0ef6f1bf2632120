# Reading a buffer whose transfer was not awaited
# The bytes have long arrived on the hardware, but nothing says that they must have.
# options: --check --dump x:float64:8x8=x.npy
.include "snitch.inc"
    only    8
    copy    input, x, 512
    li      t0, 1000
1:  addi    t0, t0, -1
    bnez    t0, 1b
    fld     fa0, x + 72, t0         # FIX: insert await_dma
    exit
