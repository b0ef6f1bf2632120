# Adding to a shared sum without an atomic
# options: --check
.include "snitch.inc"
    la      s0, count
    lw      t0, 0(s0); add t0, t0, a0; sw t0, 0(s0)     # FIX: amoadd.w zero, a0, (s0)
    csrr    zero, BARRIER
    exit
