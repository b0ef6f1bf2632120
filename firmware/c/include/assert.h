#include <rvemu_linkage.h>

RVEMU_EXTERN void __assertion_failed(const char *file, int line, const char *text)
    __attribute__((noreturn));

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
    ((condition) ? (void)0 : __assertion_failed(__FILE__, __LINE__, #condition))
#endif

#if !defined __cplusplus && !defined static_assert
#define static_assert _Static_assert
#endif
