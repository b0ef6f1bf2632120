.equ STREAMS, 0x7c0             # the CSR that turns ft0, ft1 and ft2 into streams
.equ BARRIER, 0x7c2
.equ STATUS, 0 << 5             # stream registers: `scfgwi value, REGISTER | stream`
.equ BOUND, 2 << 5
.equ STRIDE, 6 << 5
.equ INDEX_BASE, 11 << 5
.equ GATHER, 16 << 5
.equ READ, 24 << 5
.equ WRITE, 28 << 5
.equ COMPLETED, 0               # what `dmstati` can ask for
.equ BUSY, 2

.macro only hart                # the others sleep
    li      t0, \hart
    beq     a0, t0, .Lchosen\@
    wfi
.Lchosen\@:
.endm

.macro exit
    li      t0, 1
    sw      t0, tohost, t1
    wfi
.endm

.macro launch stream, how, array, count
    li      t0, \count - 1
    scfgwi  t0, BOUND | \stream
    li      t0, 8
    scfgwi  t0, STRIDE | \stream
    la      t0, \array
    scfgwi  t0, \how | \stream
.endm

.macro await_fpu
    fmv.x.w t0, f31
    mv      t0, t0
.endm

.macro await_stream stream
.Lpoll\@:
    scfgri  t0, STATUS | \stream
    bgez    t0, .Lpoll\@
.endm

.macro await_dma
.Lpoll\@:
    dmstati t0, BUSY
    bnez    t0, .Lpoll\@
.endm

.macro copy from, to, bytes, id=zero
    la      t0, \from
    dmsrc   t0, zero
    la      t0, \to
    dmdst   t0, zero
    li      t0, \bytes
    dmcpyi  \id, t0, 0
.endm

.data
tohost: .dword 0
input:  .fill 64, 8, 0          # in main memory
output: .fill 64, 8, 0

.section .tcdm, "aw"
x:      .fill 64, 8, 0          # in the scratchpad
y:      .fill 64, 8, 0
flag:   .word 0
count:  .word 0

.text
_start: csrr    a0, mhartid
