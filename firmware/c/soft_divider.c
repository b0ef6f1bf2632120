/* IEEE 754 division and square root on integer registers, with every rounding mode and flag. */
#include <stdint.h>

enum { INEXACT = 1, UNDERFLOW = 2, OVERFLOW = 4, DIVIDE_BY_ZERO = 8, INVALID = 16 };
enum { NEAREST_EVEN, TOWARDS_ZERO, DOWN, UP, NEAREST_AWAY };
enum { TOP = 55 }; /* where a significand's leading bit is kept, whatever the format */

struct format {
    int fraction_bits, bias;
    uint64_t sign, infinity;
};

static const struct format FORMATS[] = {
    {23, 127, 1ull << 31, 0xffull << 23},
    {52, 1023, 1ull << 63, 0x7ffull << 52},
};

static void raise(unsigned flags) { __asm__ volatile("csrs fflags, %0" : : "r"(flags)); }
static uint64_t quiet_bit(const struct format *f) { return 1ull << (f->fraction_bits - 1); }
static uint64_t size_of(const struct format *f, uint64_t a) { return a & (f->sign - 1); }

static int signals(const struct format *f, uint64_t size) {
    return size > f->infinity && !(size & quiet_bit(f));
}

static uint64_t not_a_number(const struct format *f, int is_invalid) {
    raise(is_invalid ? INVALID : 0);
    return f->infinity | quiet_bit(f);
}

/* Of a finite size other than zero. It is the significand times 2^(exponent - TOP). */
static uint64_t unpack(const struct format *f, uint64_t size, int *exponent) {
    int stored = size >> f->fraction_bits;
    uint64_t significand = stored ? size - ((uint64_t)(stored - 1) << f->fraction_bits) : size;
    *exponent = (stored ? stored : 1) - f->bias;
    for (significand <<= TOP - f->fraction_bits; !(significand >> TOP); significand <<= 1)
        --*exponent;
    return significand;
}

/* Drop the low bits, of which the lowest also stands for any below it. */
static uint64_t rounded(uint64_t significand, int dropped, int is_negative) {
    unsigned mode;
    __asm__ volatile("frrm %0" : "=r"(mode));
    uint64_t half = 1ull << (dropped - 1), all = 2 * half - 1;
    if (mode == NEAREST_EVEN || mode == NEAREST_AWAY)
        significand += half - (mode == NEAREST_EVEN && !(significand >> dropped & 1));
    else if (mode == (is_negative ? DOWN : UP))
        significand += all;
    return significand >> dropped;
}

static uint64_t pack(const struct format *f, uint64_t sign, int exponent, uint64_t significand) {
    int stored = exponent + f->bias, dropped = TOP - f->fraction_bits;
    int carries = rounded(significand, dropped, sign != 0) >> (f->fraction_bits + 1);
    int is_tiny = stored + carries < 1;
    if (stored + carries > 2 * f->bias) {
        raise(OVERFLOW | INEXACT);
        return sign | (f->infinity - 1 + rounded(3, 2, sign != 0));
    }
    if (stored < 1) {
        dropped = dropped + 1 - stored < 60 ? dropped + 1 - stored : 60;
        stored = 1;
    }
    if (significand << (64 - dropped))
        raise(INEXACT | (is_tiny ? UNDERFLOW : 0));
    uint64_t below_the_leading_bit = (uint64_t)(stored - 1) << f->fraction_bits;
    return sign | (below_the_leading_bit + rounded(significand, dropped, sign != 0));
}

static uint64_t divide(const struct format *f, uint64_t a, uint64_t b) {
    uint64_t sign = (a ^ b) & f->sign;
    a = size_of(f, a), b = size_of(f, b);
    if (a > f->infinity || b > f->infinity)
        return not_a_number(f, signals(f, a) || signals(f, b));
    if (a == b && (a == 0 || a == f->infinity))
        return not_a_number(f, 1);
    if (a == f->infinity || b == 0)
        return raise(a == f->infinity ? 0 : DIVIDE_BY_ZERO), sign | f->infinity;
    if (a == 0 || b == f->infinity)
        return sign;
    int above, below;
    uint64_t rest = unpack(f, a, &above), divisor = unpack(f, b, &below), quotient = 0;
    if (rest < divisor)
        rest <<= 1, above--;
    for (int bit = 0; bit <= TOP; bit++, rest <<= 1) {
        quotient <<= 1;
        if (rest >= divisor)
            rest -= divisor, quotient |= 1;
    }
    return pack(f, sign, above - below, quotient | (rest != 0));
}

static uint64_t square_root(const struct format *f, uint64_t a) {
    uint64_t size = size_of(f, a);
    if (size > f->infinity || (a & f->sign && size))
        return not_a_number(f, size <= f->infinity || signals(f, size));
    if (size == 0 || size == f->infinity)
        return a;
    int exponent;
    uint64_t rest = unpack(f, size, &exponent), root = 0;
    rest <<= exponent & 1;
    for (uint64_t bit = 1ull << TOP; bit; bit >>= 1, rest <<= 1)
        if (rest >= 2 * root + bit)
            rest -= 2 * root + bit, root |= bit;
    return pack(f, 0, exponent >> 1, root | (rest != 0));
}

/* Of a float, only the low word of its place has been stored. */
static uint64_t operand(const uint64_t *place, int is_double) {
    const uint32_t __attribute__((may_alias)) *words = (const void *)place;
    return is_double ? *place : words[0];
}

void __soft_divide(uint64_t *operands, int is_double) {
    uint64_t a = operand(operands, is_double), b = operand(operands + 1, is_double);
    *operands = divide(&FORMATS[is_double], a, b);
}

void __soft_square_root(uint64_t *operands, int is_double) {
    *operands = square_root(&FORMATS[is_double], operand(operands, is_double));
}
