# Kernels by the SARIS method: streams bring in the cells and take away the results, and FREP
# repeats the arithmetic, so that the FPU is left with nothing else to do.
#
# A multiply-add takes four cycles, so four cells are computed side by side, as a block:
#
#     f3 f4      the running sums      ft0 brings the neighbours of the left two cells,
#     f5 f6                            ft1 those of the right two, and ft2 takes the results
#
# ft0 and ft1 gather: each follows a list of indices from a base address. The lists describe one run
# of blocks, so they never change, and a launch only moves their base. A kernel defines:
#
#     cells     the neighbours of one cell, in the order in which the arithmetic uses them
#     setup     loads the coefficients into f7-f31
#     block     the arithmetic of one block

.include "runtime.inc"

.if BLOCK_X != 2 || BLOCK_Y != 2
  .error "these macros compute blocks of 2 x 2 cells"
.endif

# ---- The index lists ----------------------------------------------------------------------------

# A neighbour. Each lane fetches it for two of the block's cells, unless `lane` names one for all.
.macro cell z=0, y=0, x=0, array=a, lane=-1
  .set .Lindex, .Lblock + (AT_\array + (\z) * PLANE + (\y) * ROW) / 8 + (\x)
  .if \lane < 0
    .half .Lindex + .Llane, .Lindex + .Llane + ROW / 8
    .set .Lindices, .Lindices + 2
  .elseif \lane == .Llane
    .half .Lindex, .Lindex + 1, .Lindex + ROW / 8, .Lindex + ROW / 8 + 1
    .set .Lindices, .Lindices + 4
  .endif
.endm

# The centre, then the arms of a star from the inside out.
.macro star_cells radius, dimensions
    cell
  .set .Ldistance, 1
  .rept \radius
    cell    y=-.Ldistance
    cell    x=-.Ldistance
    cell    x=.Ldistance
    cell    y=.Ldistance
    .if \dimensions == 3
      cell  z=-.Ldistance
      cell  z=.Ldistance
    .endif
    .set .Ldistance, .Ldistance + 1
  .endr
.endm

# Nine cells of one plane, in reading order.
.macro box_cells z=0
  .irp y, -1, 0, 1
    .irp x, -1, 0, 1
      cell  \z, \y, \x
    .endr
  .endr
.endm

.macro kernel_tables
  .irp lane, 0, 1
indices_\lane:
    .set .Lindices, 0
    .set .Llane, \lane
    .set .Lblock, 0
    .rept RUN
      cells
      .set .Lblock, .Lblock + BLOCK_X
    .endr
  .endr
  .equ LIST_INDICES, .Lindices          # the lanes must have equal shares
.endm

# ---- The arithmetic -----------------------------------------------------------------------------

# sums = weight * cells
.macro first_term weight
    fmul.d  f3, \weight, ft0
    fmul.d  f4, \weight, ft1
    fmul.d  f5, \weight, ft0
    fmul.d  f6, \weight, ft1
.endm

# sums += cells
.macro add_cells
    fadd.d  f3, f3, ft0
    fadd.d  f4, f4, ft1
    fadd.d  f5, f5, ft0
    fadd.d  f6, f6, ft1
.endm

# sums += weight * cells
.macro term weight
    fmadd.d f3, \weight, ft0, f3
    fmadd.d f4, \weight, ft1, f4
    fmadd.d f5, \weight, ft0, f5
    fmadd.d f6, \weight, ft1, f6
.endm

# Up to eight terms, whose weights are in consecutive registers: FREP steps through them.
# With `cells=2` each weight serves two terms.
.macro terms count, first_weight, cells=1
    li      t0, \count - 1
    frep.o  t0, 4 * \cells, \count - 1, RS1
  .rept \cells
    term    \first_weight
  .endr
.endm

# results = sums + weight * cells
.macro last_term weight
    fmadd.d ft2, \weight, ft0, f3
    fmadd.d ft2, \weight, ft1, f4
    fmadd.d ft2, \weight, ft0, f5
    fmadd.d ft2, \weight, ft1, f6
.endm

# results = weight * sums
.macro scale weight
    four_times RS2
    fmul.d  ft2, \weight, f3
.endm

# Repeat the next instruction for each cell of the block, counting up the registers named.
.macro four_times operands
    frep.o  s6, 1, 3, \operands
.endm

# ---- The runtime's hooks ------------------------------------------------------------------------

.macro kernel_setup
    li      t0, 1
    scfgwi  t0, INDEX_SIZE | ALL_LANES  # 16-bit indices
    scfgwi  t0, BOUND_0 | 2             # results go right, then down, then to the next block
    scfgwi  t0, BOUND_1 | 2
    configure STRIDE_0 | 2, 8
    configure STRIDE_1 | 2, ROW - 8
    configure STRIDE_2 | 2, 8 - ROW
    li      s6, 3
    li      s7, LIST_INDICES / RUN
    add_constant s8, gp, 8 * COEFFICIENTS
    add_constant s9, s8, 2 * LIST_INDICES
    li      s10, RESULT_AT
    csrsi   CSR_STREAMS, 1
    setup
.endm

# Each lane can hold one launch behind its running job, and the core runs well ahead of the FPU.
# So all this happens while the run before is still being computed.
.macro kernel_run
    mul     t1, a1, s7
    addi    a2, a1, -1
    add     t0, a0, s10
    scfgwi  a0, INDEX_BASE | ALL_LANES
    addi    t1, t1, -1
    scfgwi  t1, BOUND_0 | 0
    scfgwi  s8, GATHER | 0
    scfgwi  t1, BOUND_0 | 1
    scfgwi  s9, GATHER | 1
    scfgwi  a2, BOUND_2 | 2
    scfgwi  t0, WRITE_3D | 2
next_block:
    block
    addi    a2, a2, -1
    bgez    a2, next_block
.endm

.macro kernel_finish
    await_stream 2
.endm
