# What every program for the tiles needs: who a worker is, its share of something, and the end.
#
# From the host: TILES, and WORKERS on each.

.option norvc
.option norelax

# The descriptor that bsp.put reads.
.equ PUT_SOURCE,      0
.equ PUT_TILE,        4
.equ PUT_TARGET,      8
.equ PUT_RUN_BYTES,   12
.equ PUT_RUNS,        16
.equ PUT_SOURCE_STEP, 20
.equ PUT_TARGET_STEP, 24
.equ PUT_BYTES,       28

.macro identify tile, worker
    csrr    t0, mhartid
    li      t1, WORKERS
    divu    \tile, t0, t1
    remu    \worker, t0, t1
.endm

# Cut `total` into `parts` (a number) as evenly as can be, the larger first, and give part `index`.
.macro part first, size, total, parts, index
    li      t0, \parts
    remu    t1, \total, t0              # so many parts are larger
    divu    \size, \total, t0
    mul     \first, \size, \index
    bgeu    \index, t1, .Lsmall\@
    addi    \size, \size, 1
    mv      t1, \index
.Lsmall\@:
    add     \first, \first, t1
.endm

.macro swap one, other
    mv      t0, \one
    mv      \one, \other
    mv      \other, t0
.endm

.macro reserve name, bytes
    .pushsection .bss
    .balign 8
\name:
    .zero   \bytes
    .size   \name, \bytes
    .popsection
.endm

# The worker stops, and no sync waits for it any more.
.macro halt
    li      a0, 0
    li      a7, 93
    ecall
.endm
