# Copying a result back over rows that a neighbour still reads
# options: -m ipu --set clusters.count=1 --check
    csrr    a0, mhartid
    slli    t0, a0, 6
    la      s0, grid
    add     s0, s0, t0              # this worker's row
    la      s1, results
    add     s1, s1, t0
    li      s2, 64
    addi    t0, s0, 64
    bsp.copy s1, t0, s2             # the next row
    bsp.copy s0, s1, s2             # FIX: insert bsp.sync
    wfi
.data
grid:    .zero 7 * 64
results: .zero 6 * 64
