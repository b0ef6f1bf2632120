/* What compilers call to convert between floats and 64-bit integers. Each rounds once. */
#include <stdint.h>

#if __riscv_flen == 64
double __floatdidf(int64_t a) { return (int32_t)(a >> 32) * 0x1p32 + (uint32_t)a; }
double __floatundidf(uint64_t a) { return (uint32_t)(a >> 32) * 0x1p32 + (uint32_t)a; }

/* A double holds this exactly, and it rounds to a float as `a` does. */
static uint64_t shortened(uint64_t a) { return a >> 53 && a & 0x7ff ? (a | 0x800) & ~0x7ffull : a; }

float __floatundisf(uint64_t a) { return __floatundidf(shortened(a)); }

float __floatdisf(int64_t a) {
    return a < 0 ? -__floatundidf(shortened(-(uint64_t)a)) : __floatundidf(shortened(a));
}

uint64_t __fixunsdfdi(double a) {
    uint32_t high = a * 0x1p-32;
    return (uint64_t)high << 32 | (uint32_t)(a - high * 0x1p32);
}

int64_t __fixdfdi(double a) { return a < 0 ? -__fixunsdfdi(-a) : __fixunsdfdi(a); }
uint64_t __fixunssfdi(float a) { return __fixunsdfdi(a); }
int64_t __fixsfdi(float a) { return __fixdfdi(a); }
#endif
