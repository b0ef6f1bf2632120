# Polling for a flag that is set only after a barrier
# Hart 0 waits for the flag before the barrier, and hart 1 sets it afterwards.
.include "snitch.inc"
    la      t1, flag
    bnez    a0, 2f
1:  amoor.w t0, zero, (t1)          # FIX: insert j 2f
    beqz    t0, 1b
2:  csrr    zero, BARRIER
    only    1
    la      t1, flag
    amoswap.w zero, a0, (t1)
    exit
