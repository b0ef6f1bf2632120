# A program that never ends itself
.include "snitch.inc"
    only    0
    li      a1, 42
1:  j       1b                      # FIX: insert exit
