# Waiting for a value that a semaphore has passed
# options: -m grayskull
.include "card.inc"
reader:
    la      a1, done
    sem.add a1, s2
    sem.wait a1, s0                 # FIX: sem.waitge a1, s0
compute:
writer:
    wfi
