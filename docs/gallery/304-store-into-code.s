# A variable that was left in .text
# options: --check
.include "snitch.inc"
    only    0
    sw      a0, total, t0           # FIX: sw a0, count, t0
    exit
total: .word 0
