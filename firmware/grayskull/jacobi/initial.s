# Jacobi as first written: the writer waits for each row.
.include "squares.inc"

    share_grid reader, compute, writer
reader:
    plain_reader
compute:
    square_compute
writer:
    square_writer row
