// Writes integers and floats in decimal.
#include "cli/decimal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DIGITS = 9, MOST_DECIMALS = 18 };

char *trd_put_integer(char *to, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    memcpy(to, digits + first, sizeof digits - first);
    return to + sizeof digits - first;
}

// Writes a number below 1,000,000,000 with leading zeros. In three groups, the divisions do not
// wait for each other.
static void put_nine_digits(char *to, uint32_t value)
{
    const uint32_t groups[] = {value / 1000000, value / 1000 % 1000, value % 1000};
    for (int i = 0; i < 3; i++) {
        *to++ = (char)('0' + groups[i] / 100);
        *to++ = (char)('0' + groups[i] / 10 % 10);
        *to++ = (char)('0' + groups[i] % 10);
    }
}

char *trd_put_float(char *to, float value)
{
    static const double powers[MOST_DECIMALS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                                     1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                                     1e14, 1e15, 1e16, 1e17, 1e18};
    double size = fabs((double)value);
    if (size < 1e-9 || size >= 1e8)
        return to + snprintf(to, TRD_DECIMAL_ROOM, size == 0 ? "%.1f" : "%.8e", (double)value);

    // Find the decimals that leave nine digits in all, from an estimate that may be one too many:
    // 1233 / 4096 is log10(2). Scaling in double errs by 1e-16, and nine digits have 2e-8 to spare.
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 23 & 0xFF) - 127;
    int decimals = DIGITS - 1 - ((exponent * 1233 + 4096 * 10) / 4096 - 10);
    decimals -= size * powers[decimals] >= 999999999.5;
    uint32_t digits = (uint32_t)(size * powers[decimals] + 0.5);

    *to = '-';
    to += value < 0;
    if (decimals >= DIGITS) {
        static const char zeros[] = "0.000000000";
        memcpy(to, zeros, sizeof zeros);
        to += 2 + decimals;
        put_nine_digits(to - DIGITS, digits);
    } else {
        size_t whole = (size_t)(DIGITS - decimals);
        put_nine_digits(to + 1, digits);
        memmove(to, to + 1, whole);
        to[whole] = '.';
        to += DIGITS + 1;
    }
    while (to[-1] == '0' && to[-2] != '.')
        to--;
    return to;
}
