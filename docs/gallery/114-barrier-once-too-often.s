# One hart passes the barrier more often than the others
.include "snitch.inc"
    csrr    zero, BARRIER
    beqz    a0, finish
1:  j       1b
finish:
    csrr    zero, BARRIER           # FIX: remove
    exit
