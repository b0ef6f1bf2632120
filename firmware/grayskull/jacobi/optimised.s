# Jacobi, optimised: long reads, each row read once, and read pointers aliased so nothing is copied.
.include "rows.inc"
.include "stages.inc"

.macro await_cells rd, input, dy, dx
    cb.wait zero, \input, s0
    neighbours t0, \dy, \dx
    cb.alias \input, t0
    cb.rptr \rd, \input
.endm

    share_grid reader, compute, writer
reader:
    row_reader 4
compute:
    prepare_stages
    for_batches four_stages
writer:
    row_writer
