# Two workers of a tile that use one cell in the same superstep
# options: -m ipu --set clusters.count=1 --check
    csrr    a0, mhartid
    la      s0, cells
    slli    t0, a0, 2
    add     s0, s0, t0
    sw      a0, 0(s0)
    lw      a1, 4(s0)               # FIX: insert bsp.sync
    wfi
.data
cells: .fill 7, 4, 0
