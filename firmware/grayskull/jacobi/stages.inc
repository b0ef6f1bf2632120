# The paper's compute kernel: (((W + E) + N) + S) * 0.25 in four stages, each through a buffer.
# With SKIP_COMPUTE, the buffers and banks go round but no tile is touched.

.equ WEST, 0
.equ EAST, 1
.equ NORTH, 2
.equ SOUTH, 3
.equ SUM, 4
.equ QUARTER, 5

# Leaves a7 pointing to a tile of 0.25, which is never popped.
.macro prepare_stages
    tile.cfg FORMAT
    buffer  SUM, sum, 1
    buffer  QUARTER, quarter, 1
    buffer  OUT, results, 4
    tile.acquire
    li      t0, 0x3e800000
    tile.fill d0, t0
    tile.commit
    hand_over QUARTER
    cb.wait a7, QUARTER, s0
.endm

.macro hand_over output
    cb.reserve a2, \output, s0
    tile.wait
  .ifndef SKIP_COMPUTE
    tile.pack d0, a2, zero
  .endif
    tile.release
    cb.push \output, s0
.endm

.macro combine operation, left, right
    tile.acquire
  .ifndef SKIP_COMPUTE
    tile.unpack sa, \left, zero
    tile.unpack sb, \right, zero
    tile.\operation d0, sa, sb
  .endif
    tile.commit
.endm

# `await_cells REGISTER, BUFFER, DY, DX` waits for an input, and says where it lies.
.macro four_stages
    await_cells a0, WEST, 0, -1
    await_cells a1, EAST, 0, 1
    combine add, a0, a1
    cb.pop  WEST, s0
    cb.pop  EAST, s0
    hand_over SUM

    add_cells NORTH, -1
    add_cells SOUTH, 1

    cb.wait a0, SUM, s0
    combine mul, a0, a7
    cb.pop  SUM, s0
    hand_over OUT
.endm

.macro add_cells input, dy
    cb.wait a0, SUM, s0
    await_cells a1, \input, \dy, 0
    combine add, a0, a1
    cb.pop  SUM, s0
    cb.pop  \input, s0
    hand_over SUM
.endm
