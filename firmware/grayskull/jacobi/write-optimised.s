# Jacobi with one write barrier for a whole batch.
.include "squares.inc"

    share_grid reader, compute, writer
reader:
    plain_reader
compute:
    square_compute
writer:
    square_writer batch
