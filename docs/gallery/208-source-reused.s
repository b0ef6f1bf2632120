# Refilling a buffer while it is still being sent
# options: --check
.include "snitch.inc"
    only    8
    copy    y, output, 512
    sw      a0, y, t0               # FIX: insert await_dma
    await_dma
    exit
