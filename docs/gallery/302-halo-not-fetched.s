# A halo cell that no transfer has filled
# options: --check
.include "snitch.inc"
.equ TILE, 0x10001000
    only    8
    la      t0, input
    li      s0, TILE
    dmsrc   t0, zero
    dmdst   s0, zero
    li      t0, 64
    dmcpyi  zero, t0, 0
    await_dma
    fld     fa0, 64(s0)             # FIX: fld fa0, 56(s0)
    exit
