#include "hub/sha256.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static uint32_t next_prime(uint32_t number)
{
    uint32_t divisor = 2;
    for (number++; divisor < number;) {
        if (number % divisor++ == 0) {
            number++;
            divisor = 2;
        }
    }
    return number;
}

// The first 32 bits after the point.
static uint32_t fraction_of(double value)
{
    return (uint32_t)(uint64_t)ldexp(value, 32);
}

// The standard's constants are roots of the first primes. A double has 18 bits more than they need.
void trd_sha256_start(trd_sha256 *hash)
{
    hash->length = 0;
    for (uint32_t i = 0, prime = 2; i < 64; i++, prime = next_prime(prime)) {
        hash->addends[i] = fraction_of(cbrt(prime));
        if (i < 8)
            hash->state[i] = fraction_of(sqrt(prime));
    }
}

static uint32_t turn(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void absorb_block(trd_sha256 *hash)
{
    uint32_t w[64];
    for (size_t i = 0; i < 16; i++) {
        const unsigned char *bytes = hash->block + 4 * i;
        w[i] = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    }
    for (size_t i = 16; i < 64; i++) {
        uint32_t early = w[i - 15], late = w[i - 2];
        w[i] = w[i - 16] + (turn(early, 7) ^ turn(early, 18) ^ early >> 3) + w[i - 7] +
               (turn(late, 17) ^ turn(late, 19) ^ late >> 10);
    }

    uint32_t *s = hash->state;
    uint32_t a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
    for (size_t i = 0; i < 64; i++) {
        uint32_t first = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) +
                         hash->addends[i] + w[i];
        uint32_t second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    s[0] += a, s[1] += b, s[2] += c, s[3] += d, s[4] += e, s[5] += f, s[6] += g, s[7] += h;
}

void trd_sha256_add(trd_sha256 *hash, const void *data, size_t size)
{
    for (const char *bytes = data; size > 0;) {
        size_t held = hash->length % 64, taken = size < 64 - held ? size : 64 - held;
        memcpy(hash->block + held, bytes, taken);
        hash->length += taken;
        bytes += taken;
        size -= taken;
        if (held + taken == 64)
            absorb_block(hash);
    }
}

void trd_sha256_finish(trd_sha256 *hash, char digits[TRD_SHA256_DIGITS + 1])
{
    uint64_t bits = 8 * hash->length;
    trd_sha256_add(hash, "\x80", 1);
    while (hash->length % 64 != 56)
        trd_sha256_add(hash, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        trd_sha256_add(hash, &(unsigned char){(unsigned char)(bits >> shift)}, 1);
    for (size_t i = 0; i < 8; i++)
        snprintf(digits + 8 * i, 9, "%08x", hash->state[i]);
}
