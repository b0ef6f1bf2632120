# Any 2D stencil on the card; formulas.inc says how to write one, and rows.inc how its rows move.
.include "formulas.inc"
.include "rows.inc"

.equ IN, 0

.macro cell register, dy, dx, array=0
    neighbours t0, \dy, \dx, \array
    tile.unpack \register, t0, zero
.endm

.macro stencil formula
  .macro compute_one_batch
    cb.wait zero, IN, s0
    tile.acquire
    \formula
    tile.commit
    cb.pop  IN, s0
    cb.reserve a0, OUT, s0
    tile.wait
    tile.pack d0, a0, zero
    tile.release
    cb.push OUT, s0
  .endm

  .data
    coefficient_table
    share_grid reader, compute, writer
reader:
    row_reader 1
writer:
    row_writer
compute:
    tile.cfg FORMAT | ONE_BANK
    buffer  OUT, results, 4
    for_batches compute_one_batch
.endm
