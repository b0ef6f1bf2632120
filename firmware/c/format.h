#include <stdarg.h>
#include <stddef.h>

/* Where text goes. When the buffer is full it is written out if `flushes`, and else cut off. */
struct sink {
    char *buffer;
    size_t room, used, total;
    int flushes;
};

void __format(struct sink *sink, const char *format, va_list arguments);

/* A finite double's magnitude, exactly: 0.DIGITS times ten to the power `point`. */
struct decimal {
    int count, point;
    char digits[772];
};

void __to_decimal(struct decimal *number, unsigned long long bits);
void __round_decimal(struct decimal *number, int kept);
