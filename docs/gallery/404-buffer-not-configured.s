# A buffer that is never configured
# options: -m grayskull
.include "card.inc"
reader:
    cb.reserve a1, 1, s0            # FIX: cb.reserve a1, 0, s0
compute:
writer:
    wfi
