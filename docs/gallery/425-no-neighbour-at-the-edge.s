# Sending to a neighbour that the last tile does not have
# options: -m ipu --set clusters.count=4 --set cores.worker.count=1
    csrr    a0, mhartid
    addi    t1, a0, 1
    li      t2, 4                   # tiles
    la      t0, put
    sw      t1, 4(t0)
    bsp.put t0                      # FIX: insert beq t1, t2, meet
meet:
    bsp.sync
    wfi
.data
edge: .word 1
halo: .word 0
put:  .word edge, 0, halo, 4, 1, 0, 0
