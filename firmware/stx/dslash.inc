# The staggered Dslash on a periodic lattice:
#
#     out(n) = sum over mu of  eta_mu(n) * [ U_mu(n) chi(n + mu) - U_mu(n - mu)^H chi(n - mu) ]
#
# The lattice, NX x NY x NZ x NT, goes through the scratchpad in BLOCKS blocks of LX x LY x LZ x LT,
# whose corners the host lists in `origins`. A block takes four passes, one for each mu, each with
# one slice of the links. Hart h has the plane x = h, and its hardware loops cover y, z and t.
#
# A variant defines STORED_ROWS and `complete_link`. With PHASES = 0, eta is 1. With MARKS = 1, each
# pass is a region of its own in the statistics.

.include "su3.inc"

.equ SITE, 6 * SCALAR           # bytes
.equ LINK, 6 * STORED_ROWS * SCALAR
.equ SITES, NX * NY * NZ * NT
.equ VOLUME, LX * LY * LZ * LT

# In a block's vectors, with their halo, the bytes to a step along z, y and x.
.equ HALO_Z, (LT + 2) * SITE
.equ HALO_Y, (LZ + 2) * HALO_Z
.equ HALO_X, (LY + 2) * HALO_Y

# The slice for mu has one more layer on the low side, so the thinnest axis gives the largest.
.set THINNEST, LX
.irp extent, LY, LZ, LT
  .if \extent < THINNEST
    .set THINNEST, \extent
  .endif
.endr

# Likewise in the slice for mu, whose extents are SX to ST.
.macro shape_slice mu
  .set SX, LX + (!(\mu - 0))
  .set SY, LY + (!(\mu - 1))
  .set SZ, LZ + (!(\mu - 2))
  .set ST, LT + (!(\mu - 3))
  .set SLICE_Z, ST * LINK
  .set SLICE_Y, SZ * SLICE_Z
  .set SLICE_X, SY * SLICE_Y
.endm

    .bss
    reserve chi, (SITES * SITE)
    reserve out, (SITES * SITE)         # a further step reads this, and writes `chi`
    reserve links, (4 * SITES * LINK)   # [mu][x][y][z][t]
    reserve origins, (BLOCKS * 16)

    .section .tcdm
.irp half, 0, 1
    reserve halo_\half, ((LX + 2) * HALO_X)
    reserve sums_\half, (VOLUME * SITE)
    reserve slice_\half, ((VOLUME + VOLUME / THINNEST) * LINK)
.endr
.if PHASES
signs:                                  # (-1)^i, which a descriptor walks along y and z
  .rept (LY + LZ + 1) / 2
    .if SCALAR == 4
    .float  1, -1
    .else
    .double 1, -1
    .endif
  .endr
.endif

# The descriptors
.equ SUMS, 0
.equ AHEAD, 1                   # chi; for mu = 0 these two are a plane ahead and a plane behind
.equ BEHIND, 2
.equ LINKS, 3
.equ LINKS_BEHIND, 4
.equ SIGNS, 5

.macro mark
  .if MARKS
    csrr    zero, mcycle
  .endif
.endm

# Load a neighbour's vector, at offsets t, z and y, and the link that leads to it.
.macro load_hop mu, vectors, slice, t, z, y
    vector  stx.ld2, CHI, \vectors, 0, \t, \z, \y
  .if PHASES && \mu
    scale_vector CHI, ETA
  .endif
    vector  stx.ld2, ROW_A, \slice, 0
    vector  stx.ld2, ROW_B, \slice, 6
  .if STORED_ROWS == 3
    vector  stx.ld2, ROW_C, \slice, 12
  .endif
    complete_link
.endm

# eta_mu = (-1)^(the sum of the coordinates before mu). s9 has that sum at the plane's corner.
.macro aim_at_signs mu
    lw      t0, 4 * (\mu - 1)(s8)
    add     s9, s9, t0
    andi    t1, s9, 1
    times   t1, t1, SCALAR
    add     t1, t1, s10
    base    SIGNS, t1
    stride  2, (SCALAR * (\mu / 2)), SIGNS
    stride  1, (SCALAR * (\mu / 3)), SIGNS
.endm

# One direction, whose unit vector is (x, y, z, t).
.macro pass mu, x, y, z, t
    barrier                             # its data have arrived
    bgeu    a0, a4, .Lidle\@
    mark
    shape_slice \mu
    times   t1, a0, SLICE_X
  .if \mu & 1
    la      t0, slice_1
  .else
    la      t0, slice_0
  .endif
    add     t1, t1, t0
    base    LINKS_BEHIND, t1
    base    LINKS, t1, (\x * SLICE_X + \y * SLICE_Y + \z * SLICE_Z + \t * LINK)
    stride  1, SLICE_Z, LINKS, LINKS_BEHIND
    stride  2, SLICE_Y, LINKS, LINKS_BEHIND
  .if \mu == 0
    base    SUMS, s2
  .endif
  .if \mu <= 1
    base    AHEAD, s0, (\x * HALO_X)
    base    BEHIND, s0, (-\x * HALO_X)
  .endif
  .if PHASES && \mu
    aim_at_signs \mu
  .endif

    stx.loop 2, a1, .Lend\@
    stx.loop 1, a2, .Lend\@
    stx.loop 0, a3, .Lend\@
  .if \mu
    vector  stx.ld2, SUM, SUMS
    .if PHASES
    stx.ld  f31, SIGNS, 0
    .endif
  .endif
    load_hop \mu, AHEAD, LINKS, \t, \z, \y
    add_product (\mu == 0)
    load_hop \mu, BEHIND, LINKS_BEHIND, -\t, -\z, -\y
    subtract_adjoint_product
    vector  stx.st2, SUM, SUMS
.Lend\@:
    mark
.Lidle\@:
.endm

    start   compute, mover

# s0, s1: this plane's first site in the halo buffer that is in use, and in the other
# s2, s3: the same, for the sums
# s4: steps left    s5: blocks left    s8: this block's origin
compute:
    li      a1, LY
    li      a2, LZ
    li      a3, LT
    li      a4, LX
    whole   f30, 1
    stride  0, SITE, SUMS, AHEAD, BEHIND
    stride  1, (LT * SITE), SUMS
    stride  2, (LZ * LT * SITE), SUMS
    stride  1, HALO_Z, AHEAD, BEHIND
    stride  2, HALO_Y, AHEAD, BEHIND
    stride  0, LINK, LINKS, LINKS_BEHIND
  .if PHASES
    la      s10, signs
  .endif
    li      s4, STEPS
    beqz    s4, computed
compute_step:
    times   t1, a0, HALO_X
    la      s0, halo_0 + HALO_X + HALO_Y + HALO_Z + SITE
    add     s0, s0, t1
    add_constant s1, s0, (halo_1 - halo_0)
    times   t1, a0, (LY * LZ * LT * SITE)
    la      s2, sums_0
    add     s2, s2, t1
    add_constant s3, s2, (sums_1 - sums_0)
    li      s5, BLOCKS
    la      s8, origins
compute_block:
    mv      s9, a0
    pass    0, 1, 0, 0, 0
    pass    1, 0, 1, 0, 0
    pass    2, 0, 0, 1, 0
    pass    3, 0, 0, 0, 1
    swap    s0, s1
    swap    s2, s3
    addi    s8, s8, 16
    addi    s5, s5, -1
    bnez    s5, compute_block
    barrier                             # the last block's sums are complete
    addi    s4, s4, -1
    bnez    s4, compute_step
computed:
    park

.include "dslash_mover.inc"
