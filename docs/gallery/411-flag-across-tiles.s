# Polling for a put before the sync that delivers it
# options: -m ipu --set clusters.count=1
    csrr    a0, mhartid
    bnez    a0, meet
    la      t0, put
    bsp.put t0
1:  lw      t0, flag                # FIX: insert bsp.sync
    beqz    t0, 1b
meet:
    bsp.sync
    wfi
.data
one:  .word 1
flag: .word 0
put:  .word one, 0, flag, 4, 1, 0, 0
