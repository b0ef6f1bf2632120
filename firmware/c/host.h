#include <stddef.h>

/* One hart at a time has the host, and only that one may write. */
void __take_host(void);
void __release_host(void);
void __write(const char *text, size_t size);
