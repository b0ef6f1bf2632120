# An FREP whose body never arrives
# options: --check
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    li      t0, 7
    frep.o  t0, 2                   # FIX: frep.o t0, 1
    fadd.d  fa0, fa0, fa0
    exit
