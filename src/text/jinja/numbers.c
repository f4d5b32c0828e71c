// The C library does the rounding, but never meets a decimal point, which depends on the locale.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "text/jinja/convert.h"

enum { MOST_DIGITS = 64, FARTHEST_EXPONENT = 9999 };

// digits * 10^exponent
typedef struct decimal {
    char digits[MOST_DIGITS + 1];
    int count, exponent;
} decimal;

static double real_of(const decimal *number)
{
    char text[MOST_DIGITS + 16];
    snprintf(text, sizeof text, "%se%d", number->digits, number->exponent);
    return strtod(text, NULL);
}

// The fewest digits that read back as `real`, which is not negative.
static decimal shortest(double real)
{
    for (int count = 1;; count++) {
        char text[48];
        snprintf(text, sizeof text, "%.*e", count - 1, real);
        decimal number = {0};
        const char *at = text;
        for (; *at != 'e'; at++)
            if (*at >= '0' && *at <= '9')
                number.digits[number.count++] = *at;
        number.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
        if (real_of(&number) == real || count == 17)
            return number;
    }
}

void trd_build_number(trd_builder *out, trd_value number)
{
    if (number.kind != TRD_VALUE_FLOAT) {
        trd_build_format(out, 0, "%" PRId64, number.integer);
        return;
    }
    trd_jinja_spend(out->run, 1000); // what the search for the digits may cost
    decimal parts = shortest(fabs(number.real));
    int point = parts.count + parts.exponent; // how many digits precede it
    trd_build_ascii(out, signbit(number.real) ? "-" : "");
    if (point < -3 || point > 16) {
        trd_build_format(out, 0, "%c%s%.16se%+03d", parts.digits[0], parts.count > 1 ? "." : "",
                         parts.digits + 1, point - 1);
        return;
    }
    for (int i = point > 0 ? 0 : point - 1; i < parts.count || i <= point; i++) {
        trd_build_ascii(out, i == point ? "." : "");
        trd_build_char(out, i >= 0 && i < parts.count ? (trd_char)parts.digits[i] : '0');
    }
}

static bool is_digit(trd_str text, size_t at)
{
    return trd_str_code(text, at) >= '0' && trd_str_code(text, at) <= '9';
}

// Appends digits, which an underscore may part, and returns how many.
static int take_digits(trd_jinja *run, trd_str text, size_t *at, decimal *number)
{
    int before = number->count;
    while (is_digit(text, *at)) {
        if (number->count == MOST_DIGITS)
            TRD_JINJA_LACKS(run, "numbers of more than %d digits", MOST_DIGITS);
        number->digits[number->count++] = (char)trd_str_code(text, (*at)++);
        *at += trd_str_code(text, *at) == '_' && is_digit(text, *at + 1);
    }
    return number->count - before;
}

static int take_sign(trd_str text, size_t *at)
{
    uint32_t code = trd_str_code(text, *at);
    *at += code == '+' || code == '-';
    return code == '-' ? -1 : 1;
}

static int64_t integer_of(trd_jinja *run, const decimal *number)
{
    unsigned long long integer = strtoull(number->digits, NULL, 10);
    if (integer > INT64_MAX)
        TRD_JINJA_LACKS(run, "integers of more than 64 bits");
    return (int64_t)integer;
}

trd_value trd_parse_number(trd_jinja *run, trd_str text)
{
    static const trd_value absent;
    decimal number = {0}, power = {0};
    size_t at = 0;
    int sign = take_sign(text, &at);
    if (take_digits(run, text, &at, &number) > 0 && at == text.length)
        return trd_integer(sign * integer_of(run, &number));
    if (trd_str_code(text, at) == '.') {
        at++;
        number.exponent = -take_digits(run, text, &at, &number);
    }
    if ((trd_str_code(text, at) | 0x20) == 'e') {
        at++;
        int power_sign = take_sign(text, &at);
        if (take_digits(run, text, &at, &power) == 0)
            return absent;
        number.exponent += power_sign * (int)fmin(real_of(&power), FARTHEST_EXPONENT);
    }
    if (number.count == 0 || at != text.length)
        return absent;
    trd_jinja_spend(run, 50); // what the rounding may cost
    return trd_float(run, sign * real_of(&number));
}
