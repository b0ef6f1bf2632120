/* The compiler's own header is whole, but only where it expects no C library. */
#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#include_next <stdint.h>
#pragma pop_macro("__STDC_HOSTED__")
