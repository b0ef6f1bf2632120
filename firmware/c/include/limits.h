/* The compiler's own header is whole. This name stops it from looking for a C library's. */
#define _LIBC_LIMITS_H_
#include_next <limits.h>
