# Using a page after it has been popped
# options: -m grayskull --check
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    fetch_page a1
    cb.push 0, s0
    next_page reader
compute:
    cb.wait a1, 0, s0
    cb.pop 0, s0; tile.unpack sa, a1, zero      # FIX: tile.unpack sa, a1, zero; cb.pop 0, s0
    next_page compute
writer:
    wfi
