# Jacobi whose reader fetches the next batch while it copies this one.
.include "squares.inc"

    share_grid reader, compute, writer
reader:
    double_buffered_reader
compute:
    square_compute
writer:
    square_writer batch
