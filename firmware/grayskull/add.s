# c = a + b, tile by tile. The three arrays are interleaved, a tile to a page.
# The host gives TILES, the TAKERS that they are dealt over, FORMAT, and ARRAY_STEP between bases.
.include "card.inc"

.equ A, 0                               # each is a window and a buffer
.equ B, 1
.equ C, 2
.equ PAGES, INTERLEAVED | TILE_BYTES << 8

.globl _start
_start:
    csrr    a1, mhartid
    srli    a1, a1, 2
    li      t0, TAKERS
    bgeu    a1, t0, done
    li      a0, TILES
    deal    s2, s3, a0, a1, TAKERS
    li      s4, TILE_BYTES
    mul     s2, s2, s4                  # this core's offsets, from s2 up to s3
    mul     s3, s3, s4
    take_roles reader, compute, writer

reader:
    window  A, A * ARRAY_STEP, PAGES
    window  B, B * ARRAY_STEP, PAGES
    buffer  A, tiles_of_a, 2
    buffer  B, tiles_of_b, 2
1:  cb.reserve a0, A, s0
    cb.reserve a1, B, s0
    noc.read A, a0, s2, s4
    noc.read B, a1, s2, s4
    noc.rbar
    cb.push A, s0
    cb.push B, s0
    add     s2, s2, s4
    bne     s2, s3, 1b
    halt

compute:
    tile.cfg FORMAT
    buffer  C, tiles_of_c, 2
1:  cb.wait a0, A, s0
    cb.wait a1, B, s0
    tile.acquire
    tile.unpack sa, a0, zero
    tile.unpack sb, a1, zero
    tile.add d0, sa, sb
    tile.commit
    cb.pop  A, s0
    cb.pop  B, s0
    cb.reserve a2, C, s0
    tile.wait
    tile.pack d0, a2, zero
    tile.release
    cb.push C, s0
    add     s2, s2, s4
    bne     s2, s3, 1b
    halt

writer:
    window  C, C * ARRAY_STEP, PAGES
1:  cb.wait a2, C, s0
    noc.write C, a2, s2, s4
    noc.wbar
    cb.pop  C, s0
    add     s2, s2, s4
    bne     s2, s3, 1b
done:
    halt
