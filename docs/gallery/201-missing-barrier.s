# Reading a neighbour's cell with no barrier between
# options: --check --dump x:float64:8x8=x.npy
.include "snitch.inc"
    slli    t1, a0, 3
    la      s0, x + 3 * 64
    add     s0, s0, t1
    sw      a0, 0(s0)
    lw      t0, 8(s0)               # FIX: insert csrr zero, BARRIER
    csrr    zero, BARRIER
    exit
