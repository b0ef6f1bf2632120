# Ending the program without waiting for the others
# In an untimed run hart 0 ends the program before any other has begun. The race is found all the same.
# options: --check
.include "snitch.inc"
    la      s0, count
    li      t0, 5
    bne     a0, t0, 1f
    sw      a0, 0(s0)
1:  lw      a1, 0(s0)               # FIX: insert csrr zero, BARRIER
    exit
