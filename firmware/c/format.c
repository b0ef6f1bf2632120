/* printf's conversions: all of C99's but %a, %n, wide characters and long double. */
#include "format.h"

#include <stdint.h>

#include "host.h"

struct spec {
    char left, zeros, alternate, sign, letter;
    int width, precision; /* the precision is -1 if none is given */
};

static void put(struct sink *sink, char character) {
    if (sink->used == sink->room && sink->flushes) {
        __write(sink->buffer, sink->used);
        sink->used = 0;
    }
    if (sink->used < sink->room)
        sink->buffer[sink->used++] = character;
    sink->total++;
}

static void repeat(struct sink *sink, char character, int times) {
    while (times-- > 0)
        put(sink, character);
}

/* All that comes before a field's body of so many characters. Gives the padding for after it. */
static int open_field(struct sink *sink, const struct spec *spec, const char *prefix, int body) {
    int padding = spec->width - body - (prefix[0] != 0) - (prefix[0] && prefix[1]);
    repeat(sink, ' ', spec->left || spec->zeros ? 0 : padding);
    while (*prefix)
        put(sink, *prefix++);
    repeat(sink, '0', spec->zeros && !spec->left ? padding : 0);
    return spec->left ? padding : 0;
}

static void put_text(struct sink *sink, struct spec *spec, const char *prefix, const char *text,
                     int length) {
    spec->zeros = 0;
    int after = open_field(sink, spec, prefix, length);
    while (length--)
        put(sink, *text++);
    repeat(sink, ' ', after);
}

static void put_integer(struct sink *sink, struct spec *spec, char sign, uint64_t value) {
    char letter = spec->letter, digits[22], prefix[3] = {sign, 0, 0};
    unsigned base = letter == 'o' ? 8 : (letter | ' ') == 'x' ? 16 : 10;
    int count = 0, least = spec->precision < 0 ? 1 : spec->precision;
    if (spec->alternate && base == 16 && value)
        prefix[0] = '0', prefix[1] = letter;
    for (; value; value /= base)
        digits[count++] = (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
    if (spec->alternate && base == 8 && least <= count)
        least = count + 1;
    spec->zeros &= spec->precision < 0;
    int after = open_field(sink, spec, prefix, count > least ? count : least);
    repeat(sink, '0', least - count);
    while (count--)
        put(sink, digits[count]);
    repeat(sink, ' ', after);
}

static void put_double(struct sink *sink, struct spec *spec, uint64_t bits) {
    char style = spec->letter | ' ', prefix[2] = {bits >> 63 ? '-' : spec->sign, 0};
    int is_upper = style != spec->letter, decimals = spec->precision < 0 ? 6 : spec->precision;
    if ((bits >> 52 & 0x7ff) == 0x7ff) {
        put_text(sink, spec, prefix, &"infINFnanNAN"[3 * is_upper + (bits << 12 ? 6 : 0)], 3);
        return;
    }
    struct decimal number;
    __to_decimal(&number, bits);
    int significant = decimals + (style == 'f' ? number.point : style == 'e' || !decimals);
    __round_decimal(&number, significant);
    int exponent = number.point - 1, magnitude = exponent < 0 ? -exponent : exponent;
    int is_scientific = style == 'g' ? exponent < -4 || exponent >= significant : style == 'e';
    int point = is_scientific ? 1 : number.point;
    if (style == 'g')
        decimals = (spec->alternate ? significant : number.count) - point;
    decimals = decimals > 0 ? decimals : 0;

    int whole = point > 0 ? point : 1, has_point = decimals || spec->alternate;
    int tail = is_scientific ? 4 + (magnitude >= 100) : 0;
    int after = open_field(sink, spec, prefix, whole + has_point + decimals + tail);
    for (int at = point - whole; at < point + decimals; at++) {
        put(sink, at >= 0 && at < number.count ? number.digits[at] : '0');
        repeat(sink, '.', has_point && at == point - 1);
    }
    if (is_scientific) {
        put(sink, is_upper ? 'E' : 'e');
        put(sink, exponent < 0 ? '-' : '+');
        for (int unit = magnitude >= 100 ? 100 : 10; unit; unit /= 10)
            put(sink, '0' + magnitude / unit % 10);
    }
    repeat(sink, ' ', after);
}

static int read_number(const char **format, va_list *arguments) {
    int value = 0;
    if (**format == '*')
        return ++*format, va_arg(*arguments, int);
    while (**format >= '0' && **format <= '9')
        value = 10 * value + *(*format)++ - '0';
    return value;
}

/* From after the %. Gives the bits of an integer argument. */
static int read_spec(struct spec *spec, const char **format, va_list *arguments) {
    for (;; ++*format) {
        char flag = **format;
        if (flag != '-' && flag != '0' && flag != '#' && flag != '+' && flag != ' ')
            break;
        spec->left |= flag == '-', spec->zeros |= flag == '0', spec->alternate |= flag == '#';
        if (flag == '+' || (flag == ' ' && !spec->sign))
            spec->sign = flag;
    }
    spec->width = read_number(format, arguments);
    if (spec->width < 0)
        spec->left = 1, spec->width = -spec->width;
    spec->precision = **format == '.' ? (++*format, read_number(format, arguments)) : -1;
    int bits = 32;
    for (char last = 0;; last = spec->letter) {
        spec->letter = **format;
        *format += spec->letter != 0;
        if (spec->letter == 'h')
            bits /= bits > 8 ? 2 : 1;
        else if (spec->letter == 'j' || (spec->letter == 'l' && last == 'l'))
            bits = 64;
        else if (spec->letter != 'l' && spec->letter != 'z' && spec->letter != 't')
            return bits;
    }
}

static void convert(struct sink *sink, struct spec *spec, int bits, va_list *arguments) {
    char letter = spec->letter, lower = letter | ' ';
    if (letter == 'p')
        spec->letter = letter = lower = 'x', spec->alternate = 1;
    if (letter == 'd' || letter == 'i' || letter == 'u' || letter == 'o' || lower == 'x') {
        uint64_t value = bits == 64 ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
        uint64_t mask = -1ull >> (64 - bits);
        int is_signed = letter == 'd' || letter == 'i';
        int is_negative = is_signed && value >> (bits - 1) & 1;
        char sign = is_negative ? '-' : is_signed ? spec->sign : 0;
        put_integer(sink, spec, sign, (is_negative ? -value : value) & mask);
    } else if (lower == 'e' || lower == 'f' || lower == 'g') {
        put_double(sink, spec, va_arg(*arguments, uint64_t)); /* a double is passed just so */
    } else if (letter == 's') {
        const char *given = va_arg(*arguments, const char *), *text = given ? given : "(null)";
        int length = 0;
        while (length != spec->precision && text[length])
            length++;
        put_text(sink, spec, "", text, length);
    } else if (letter == 'c') {
        char character = va_arg(*arguments, int);
        put_text(sink, spec, "", &character, 1);
    } else {
        put(sink, '%');
        repeat(sink, letter, letter && letter != '%');
    }
}

void __format(struct sink *sink, const char *format, va_list arguments) {
    while (*format) {
        if (*format++ != '%') {
            put(sink, format[-1]);
            continue;
        }
        struct spec spec = {0};
        int bits = read_spec(&spec, &format, &arguments);
        convert(sink, &spec, bits, &arguments);
    }
}
