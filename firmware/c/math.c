#include <math.h>

#define BY_INSTRUCTION(type, text, ...)         \
    type result;                                \
    __asm__(text : "=f"(result) : __VA_ARGS__); \
    return result

float fabsf(float x) { return __builtin_fabsf(x); }
float sqrtf(float x) { return __builtin_sqrtf(x); }
float copysignf(float x, float y) { return __builtin_copysignf(x, y); }
float fminf(float x, float y) { BY_INSTRUCTION(float, "fmin.s %0, %1, %2", "f"(x), "f"(y)); }
float fmaxf(float x, float y) { BY_INSTRUCTION(float, "fmax.s %0, %1, %2", "f"(x), "f"(y)); }
float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }

#if __riscv_flen == 64
double fabs(double x) { return __builtin_fabs(x); }
double sqrt(double x) { return __builtin_sqrt(x); }
double copysign(double x, double y) { return __builtin_copysign(x, y); }
double fmin(double x, double y) { BY_INSTRUCTION(double, "fmin.d %0, %1, %2", "f"(x), "f"(y)); }
double fmax(double x, double y) { BY_INSTRUCTION(double, "fmax.d %0, %1, %2", "f"(x), "f"(y)); }
double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

double trunc(double x) {
    double size = fabs(x), near = size + 0x1p52 - 0x1p52; /* the sum has no room for a fraction */
    return size < 0x1p52 ? copysign(near - (near > size), x) : x;
}

double floor(double x) { return trunc(x) > x ? trunc(x) - 1 : trunc(x); }
double ceil(double x) { return -floor(-x); }
#endif
