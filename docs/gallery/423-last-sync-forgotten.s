# A put after the last sync
# options: -m ipu --set clusters.count=2
    csrr    a0, mhartid
    bsp.sync
    li      t0, 6
    bne     a0, t0, done
    la      t0, put
    bsp.put t0                      # FIX: bsp.put t0; bsp.sync
done:
    wfi
.data
sum:  .word 42
sums: .word 0, 0
put:  .word sum, 0, sums + 4, 4, 1, 0, 0
