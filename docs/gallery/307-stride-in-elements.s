# A stride given in elements, and not in bytes
# options: --check
.include "snitch.inc"
    only    0
    li      t0, 1                   # FIX: li t0, 8
    scfgwi  t0, STRIDE | 0
    exit
