# Popping a page before its write has landed
# options: -m grayskull --check
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    fetch_page a1
    cb.push 0, s0
    next_page reader
writer:
    cb.wait a1, 0, s0
    mul     a2, s2, s1
    noc.write 0, a1, a2, s1
    cb.pop  0, s0                   # FIX: insert noc.wbar
    noc.wbar
    next_page writer
compute:
    wfi
