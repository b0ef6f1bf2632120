# Storing to a flag that another tile polls
# Tiles have the same addresses, but each has its own memory behind them.
# options: -m ipu --set clusters.count=2 --set cores.worker.count=1
    csrr    a0, mhartid
    la      s0, flag
    li      t0, 1
    bnez    a0, 1f
    sw      t0, 0(s0)               # FIX: la t1, put; bsp.put t1; sw t0, 0(s0)
1:  bsp.sync
2:  lw      t0, 0(s0)
    beqz    t0, 2b
    wfi
.data
flag: .word 0
put:  .word flag, 1, flag, 4, 1, 0, 0
