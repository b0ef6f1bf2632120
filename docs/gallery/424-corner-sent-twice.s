# A halo's corner that is sent twice
# The row is sent with its corners, and the first corner by a put of its own too.
# options: -m ipu --set clusters.count=2
    csrr    a0, mhartid
    bnez    a0, meet
    la      t0, row
    bsp.put t0
    la      t0, corner
    bsp.put t0                      # FIX: remove
meet:
    bsp.sync
    wfi
.data
grid:   .zero 6 * 6 * 4
row:    .word grid + 4 * 24, 1, grid, 24, 1, 0, 0
corner: .word grid + 4 * 24, 1, grid, 4, 1, 0, 0
