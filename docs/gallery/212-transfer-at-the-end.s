# Ending the program while the results are on their way
# options: --check
.include "snitch.inc"
    only    8
    copy    y, output, 512          # FIX: copy y, output, 512; await_dma
    exit
