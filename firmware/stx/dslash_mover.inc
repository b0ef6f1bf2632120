# The Dslash's DMA hart. During each pass it fetches the next slice of links and a quarter of the
# next block's vectors, and stores a quarter of the last block's sums.

# rd = `offset` + a coordinate of the block at rs, wrapped round. The offset is -1 or more.
.macro wrapped rd, rs, axis, offset, extent
    lw      \rd, 4 * \axis(\rs)
  .if \offset
    add_constant \rd, \rd, (\offset + \extent)
    li      t0, \extent
    remu    \rd, \rd, t0
  .endif
.endm

.macro step_round rd, extent
    addi    \rd, \rd, 1
    li      t0, \extent
    bne     \rd, t0, .Lwithin\@
    li      \rd, 0
.Lwithin\@:
.endm

# rd = how many of the `left` sites from `at` on come before the lattice's edge.
.macro run_length rd, at, left, extent
    li      \rd, \extent
    sub     \rd, \rd, \at
    bleu    \rd, \left, .Lcut\@
    mv      \rd, \left
.Lcut\@:
.endm

# A routine that copies a box between the lattice at a0 and a dense buffer at a1. It has a2 planes,
# the first at x = a3. Each is ey x ez x et, from the origin at a4 plus (oy, oz, ot). Where the box
# wraps round in z or t, a plane's line of z and t takes several transfers.
.macro box_routine name, stores, item, oy, oz, ot, ey, ez, et
\name:
    li      t0, NT * \item
    li      t1, \et * \item
  .if \stores
    dmstr   t1, t0
  .else
    dmstr   t0, t1
  .endif
.Lplane\@:
    wrapped a5, a4, 1, \oy, NY          # a5: y, and s6: the lines left
    li      s6, \ey
.Lline\@:
    wrapped a6, a4, 2, \oz, NZ          # a6: z, and s7: the rows left
    li      s7, \ez
.Lrows\@:
    run_length t2, a6, s7, NZ
    dmrep   t2
    times   t3, a3, NY
    add     t3, t3, a5
    times   t3, t3, NZ
    add     t3, t3, a6
    times   t3, t3, (NT * \item)
    add     t3, t3, a0                  # the row's site at t = 0
    mv      t4, a1
    wrapped a7, a4, 3, \ot, NT          # a7: t, and t5: the sites left
    li      t5, \et
.Lpiece\@:
    run_length t6, a7, t5, NT
    sub     t5, t5, t6
    times   t6, t6, \item
    times   t1, a7, \item
    add     t1, t1, t3
  .if \stores
    dmsrc   t4, zero
    dmdst   t1, zero
  .else
    dmsrc   t1, zero
    dmdst   t4, zero
  .endif
    dmcpyi  zero, t6, DMA_2D
    add     t4, t4, t6
    li      a7, 0
    bnez    t5, .Lpiece\@
    times   t1, t2, (\et * \item)
    add     a1, a1, t1
    li      a6, 0
    sub     s7, s7, t2
    bnez    s7, .Lrows\@
    step_round a5, NY
    addi    s6, s6, -1
    bnez    s6, .Lline\@
    step_round a3, NX
    addi    a2, a2, -1
    bnez    a2, .Lplane\@
    ret
.endm

# Copy the planes `first` to `last` - 1 of the box whose plane 0 is at the block's x + `ox`.
.macro planes routine, lattice, buffer, plane_bytes, block, ox, first, last
  .if (\last) > (\first)
    mv      a0, \lattice
    add_constant a1, \buffer, ((\first) * \plane_bytes)
    li      a2, (\last) - (\first)
    addi    a4, s8, 16 * \block
    wrapped a3, a4, 0, (\ox + \first), NX
    jal     \routine
  .endif
.endm

# `block` counts from the one at s8. The vectors and the sums go by quarters, `from` to `to` - 1.
.macro fetch_slice block, mu
    shape_slice \mu
    la      t2, links + \mu * SITES * LINK
  .if \mu & 1
    la      t3, slice_1
  .else
    la      t3, slice_0
  .endif
    planes  copy_slice_\mu, t2, t3, 0, \block, (LX - SX), 0, SX
.endm

.macro fetch_vectors block, from, to
    planes  copy_vectors, s10, s1, HALO_X, \block, -1, ((LX + 2) * \from / 4), ((LX + 2) * \to / 4)
.endm

.macro store_sums from, to
    planes  copy_sums, s11, s3, (VOLUME / LX * SITE), -1, 0, (LX * \from / 4), (LX * \to / 4)
.endm

.macro during_pass mu, next_mu
    await_dma
    barrier
  .if \next_mu
    fetch_slice 0, \next_mu
  .endif
    beq     s8, s5, .Llast\@
  .if \next_mu == 0
    fetch_slice 1, 0
  .endif
    fetch_vectors 1, \mu, (\mu + 1)
.Llast\@:
    beq     s8, s9, .Lfirst\@
    store_sums \mu, (\mu + 1)
.Lfirst\@:
.endm

# s0, s1: the halo buffer that the compute harts use, and the one to fill
# s2, s3: the sums that they add to, and those to store
# s4: steps left    s8, s9, s5: the origins of this block, the first and the last
# s10, s11: the lattice that this step reads, and the one that it writes
mover:
    la      s9, origins
    la      s5, origins + 16 * (BLOCKS - 1)
    la      s10, chi
    la      s11, out
    li      s4, STEPS
    beqz    s4, moved
move_step:
    mv      s8, s9
    la      s0, halo_1
    la      s1, halo_0
    la      s2, sums_0
    la      s3, sums_1
    fetch_vectors 0, 0, 4
    fetch_slice 0, 0
move_block:
    swap    s0, s1
    during_pass 0, 1
    during_pass 1, 2
    during_pass 2, 3
    during_pass 3, 0
    swap    s2, s3
    addi    s8, s8, 16
    bleu    s8, s5, move_block
    await_dma
    barrier
    store_sums 0, 4
    await_dma
    swap    s10, s11
    addi    s4, s4, -1
    bnez    s4, move_step
moved:
    finish

    box_routine copy_vectors, 0, SITE, -1, -1, -1, (LY + 2), (LZ + 2), (LT + 2)
    box_routine copy_sums, 1, SITE, 0, 0, 0, LY, LZ, LT
.irp mu, 0, 1, 2, 3
    shape_slice \mu
    box_routine copy_slice_\mu, 0, LINK, (LY - SY), (LZ - SZ), (LT - ST), SY, SZ, ST
.endr
