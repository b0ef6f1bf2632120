/* The exact digits of a double, by integer arithmetic alone. */
#include "format.h"

enum { BASE = 10000, MOST_LIMBS = 193 };

/* The number is in base 10000, lowest limb first. The factor is below 2^18. Gives the length. */
static int multiply_add(unsigned short *limbs, int length, unsigned factor, unsigned carry) {
    for (int at = 0; at < length || carry; at++) {
        carry += at < length ? limbs[at] * factor : 0;
        limbs[at] = carry % BASE;
        carry /= BASE;
        length += at == length;
    }
    return length;
}

static void trim(struct decimal *number) {
    while (number->count && number->digits[number->count - 1] == '0')
        number->count--;
}

void __to_decimal(struct decimal *number, unsigned long long bits) {
    int stored = bits >> 52 & 0x7ff, power = (stored ? stored : 1) - 1075, length = 0;
    unsigned long long whole = (bits & ((1ull << 52) - 1)) | (unsigned long long)(stored > 0) << 52;
    unsigned short limbs[MOST_LIMBS];
    for (int part = 0; part < 4; part++, whole <<= 16)
        length = multiply_add(limbs, length, 1 << 16, whole >> 48);
    for (int left = power; left > 0; left -= 16)
        length = multiply_add(limbs, length, 1 << (left < 16 ? left : 16), 0);
    for (int left = -power; left > 0;) { /* a half is five tenths */
        unsigned factor = 1;
        for (; left > 0 && factor < 50000; left--)
            factor *= 5;
        length = multiply_add(limbs, length, factor, 0);
    }
    number->count = 0;
    while (length--)
        for (unsigned unit = BASE / 10; unit; unit /= 10)
            if (number->count || limbs[length] >= unit)
                number->digits[number->count++] = '0' + limbs[length] / unit % 10;
    number->point = number->count ? number->count + (power < 0 ? power : 0) : 1;
    trim(number);
}

/* To nearest, and a tie to even. */
void __round_decimal(struct decimal *number, int kept) {
    if (kept >= number->count)
        return;
    char *digits = number->digits;
    int is_odd = kept > 0 && digits[kept - 1] & 1, has_more = number->count > kept + 1;
    int goes_up = kept >= 0 && digits[kept] + (is_odd || has_more) > '5';
    number->count = kept > 0 ? kept : 0;
    if (goes_up) {
        while (number->count && digits[number->count - 1] == '9')
            number->count--;
        if (number->count == 0)
            digits[number->count++] = '0', number->point++;
        digits[number->count - 1]++;
    }
    trim(number);
}
