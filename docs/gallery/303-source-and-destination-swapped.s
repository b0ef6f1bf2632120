# A transfer the wrong way round
# options: --check
.include "snitch.inc"
.equ TILE, 0x10001000
    only    8
    copy    TILE, input, 512        # FIX: copy input, TILE, 512
    await_dma
    exit
