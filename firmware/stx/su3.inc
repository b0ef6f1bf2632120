# Complex 3-vectors and 3x3 matrices in registers.
#
# An operand is the number of its first register: a complex number takes two, and a vector six.

.include "cluster.inc"

.equ SUM, 0                     # the site's result so far
.equ CHI, 6                     # a neighbour's vector
.equ ROW_A, 12                  # the link, row by row
.equ ROW_B, 18
.equ ROW_C, 24
.equ ONE, 30
.equ ETA, 31

# fpn fadd, 2, ROW_A, ROW_A + 1: an instruction on numbered registers.
.macro fpn name, d, a, b=-1, c=-1
    .altmacro
    fpn_spelled \name, %(\d), %(\a), %(\b), %(\c)
    .noaltmacro
.endm

.macro fpn_spelled name, d, a, b, c
    .noaltmacro
  .if \b < 0
    fp      \name, f\d, f\a
  .elseif \c < 0
    fp      \name, f\d, f\a, f\b
  .else
    fp      \name, f\d, f\a, f\b, f\c
  .endif
.endm

# Load or store (`name`) a vector that begins at a struct's `field`, at offsets t, z and y.
.macro vector name, first, array, field=0, t=0, z=0, y=0
  .irp i, 0, 2, 4
    .altmacro
    pair    \name, %(\first + \i), \array, \field+\i, \t, \z, \y
    .noaltmacro
  .endr
.endm

.macro pair name, register, operands:vararg
    .noaltmacro
    \name   f\register, \operands
.endm

# d += sign * a * b, on real numbers. If `fresh`, d begins from nothing, and the sign is +1.
.macro term d, sign, a, b, fresh=0
  .if \fresh
    fpn     fmul, \d, \a, \b
  .elseif (\sign) > 0
    fpn     fmadd, \d, \a, \b, \d
  .else
    fpn     fnmsub, \d, \a, \b, \d
  .endif
.endm

# d += sign * a * b, on complex numbers. With `conjugate` = -1, a is conjugated first.
.macro product d, sign, a, b, conjugate=1, fresh=0
    term    (\d), (\sign), (\a), (\b), \fresh
    term    (\d + 1), (\sign), (\a), (\b + 1), \fresh
    term    (\d), (-(\sign) * \conjugate), (\a + 1), (\b + 1)
    term    (\d + 1), ((\sign) * \conjugate), (\a + 1), (\b)
.endm

.macro scale_vector first, factor
  .irp i, 0, 1, 2, 3, 4, 5
    fpn     fmul, (\first + \i), (\first + \i), \factor
  .endr
.endm

# SUM += U CHI
.macro add_product fresh
  .irp j, 0, 1, 2
    .irp i, 0, 1, 2
    product (SUM + 2 * \i), 1, (ROW_A + 6 * \i + 2 * \j), (CHI + 2 * \j), 1, (\fresh && \j == 0)
    .endr
  .endr
.endm

# SUM -= U^H CHI
.macro subtract_adjoint_product
  .irp j, 0, 1, 2
    .irp i, 0, 1, 2
    product (SUM + 2 * \i), -1, (ROW_A + 6 * \j + 2 * \i), (CHI + 2 * \j), -1
    .endr
  .endr
.endm

# c_i = conj(a_j b_k - a_k b_j). The imaginary part begins with a term whose sign is +1.
.macro cross_term i, j, k
    term    (ROW_C + \i), 1, (ROW_A + \j), (ROW_B + \k), 1
    term    (ROW_C + \i), -1, (ROW_A + \j + 1), (ROW_B + \k + 1)
    term    (ROW_C + \i), -1, (ROW_A + \k), (ROW_B + \j)
    term    (ROW_C + \i), 1, (ROW_A + \k + 1), (ROW_B + \j + 1)
    term    (ROW_C + \i + 1), 1, (ROW_A + \k), (ROW_B + \j + 1), 1
    term    (ROW_C + \i + 1), 1, (ROW_A + \k + 1), (ROW_B + \j)
    term    (ROW_C + \i + 1), -1, (ROW_A + \j), (ROW_B + \k + 1)
    term    (ROW_C + \i + 1), -1, (ROW_A + \j + 1), (ROW_B + \k)
.endm

.macro third_row
    cross_term 0, 2, 4
    cross_term 2, 4, 0
    cross_term 4, 0, 2
.endm

# These two work in the third row's registers, so they come before `third_row`.
.macro normalise row
  .irp i, 0, 1, 2, 3, 4, 5
    term    ROW_C, 1, (\row + \i), (\row + \i), (\i == 0)
  .endr
    fpn     fsqrt, ROW_C, ROW_C
    fpn     fdiv, ROW_C, ONE, ROW_C
    scale_vector \row, ROW_C
.endm

# b -= <a, b> a
.macro orthogonalise
  .irp i, 0, 2, 4
    product ROW_C, 1, (ROW_A + \i), (ROW_B + \i), -1, (\i == 0)
  .endr
  .irp i, 0, 2, 4
    product (ROW_B + \i), -1, ROW_C, (ROW_A + \i)
  .endr
.endm
