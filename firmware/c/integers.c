/* What compilers call for the integer operations that RV32IM has no instruction for. */
#include <stdint.h>

static uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

static uint64_t divide(uint64_t a, uint64_t b, uint64_t *remainder) {
    if ((a | b) >> 32 == 0) {
        *remainder = (uint32_t)a % (uint32_t)b;
        return (uint32_t)a / (uint32_t)b;
    }
    uint64_t rest = 0;
    for (int step = 0; step < 64; step++) { /* the quotient's bits fill `a` from below */
        int overflows = rest >> 63;
        rest = rest << 1 | a >> 63;
        a <<= 1;
        if (overflows || rest >= b)
            rest -= b, a |= 1;
    }
    *remainder = rest;
    return a;
}

static uint64_t negated_if(int condition, uint64_t value) { return condition ? -value : value; }
static uint64_t size_of(int64_t value) { return negated_if(value < 0, value); }

uint64_t __udivdi3(uint64_t a, uint64_t b) { return divide(a, b, &b); }
uint64_t __umoddi3(uint64_t a, uint64_t b) { return divide(a, b, &b), b; }

int64_t __moddi3(int64_t a, int64_t b) {
    return negated_if(a < 0, __umoddi3(size_of(a), size_of(b)));
}

int64_t __divdi3(int64_t a, int64_t b) {
    return negated_if((a ^ b) < 0, __udivdi3(size_of(a), size_of(b)));
}

uint64_t __ashldi3(uint64_t a, int by) {
    uint32_t high = a >> 32, low = a;
    if (by >= 32)
        return join(low << (by - 32), 0);
    return join(high << by | low >> 1 >> (31 - by), low << by);
}

uint64_t __lshrdi3(uint64_t a, int by) {
    uint32_t high = a >> 32, low = a;
    return by >= 32 ? high >> (by - 32) : join(high >> by, low >> by | high << 1 << (31 - by));
}

int64_t __ashrdi3(int64_t a, int by) { return a < 0 ? ~__lshrdi3(~a, by) : __lshrdi3(a, by); }

int __popcountsi2(uint32_t a) {
    int count = 0;
    for (volatile uint32_t rest = a; rest; rest &= rest - 1) /* or a compiler might call this */
        count++;
    return count;
}

int __clzsi2(uint32_t a) {
    for (int by = 1; by < 32; by *= 2)
        a |= a >> by;
    return __popcountsi2(~a);
}

int __ctzsi2(uint32_t a) { return __popcountsi2(~a & (a - 1)); }
int __ffssi2(uint32_t a) { return a ? __ctzsi2(a) + 1 : 0; }
int __paritysi2(uint32_t a) { return __popcountsi2(a) & 1; }
int __popcountdi2(uint64_t a) { return __popcountsi2(a >> 32) + __popcountsi2(a); }
int __clzdi2(uint64_t a) { return a >> 32 ? __clzsi2(a >> 32) : 32 + __clzsi2(a); }
int __ctzdi2(uint64_t a) { return (uint32_t)a ? __ctzsi2(a) : 32 + __ctzsi2(a >> 32); }
int __ffsdi2(uint64_t a) { return a ? __ctzdi2(a) + 1 : 0; }
int __paritydi2(uint64_t a) { return __popcountdi2(a) & 1; }

uint32_t __bswapsi2(uint32_t a) {
    volatile uint32_t swapped = 0; /* likewise */
    for (int byte = 0; byte < 4; byte++, a >>= 8)
        swapped = swapped << 8 | (a & 0xff);
    return swapped;
}

uint64_t __bswapdi2(uint64_t a) { return join(__bswapsi2(a), __bswapsi2(a >> 32)); }
