# A load in an FREP that is meant to walk an array
# options: --check
.include "snitch.inc"
    only    0
    la      a1, x
    li      t0, 7
    frep.o  t0, 1                   # FIX: remove
    fld     fa0, 0(a1)
    addi    a1, a1, 8
    exit
