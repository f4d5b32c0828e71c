// SHA-256, as in FIPS 180-4. The hub names a large file by it.
#ifndef TRD_HUB_SHA256_H
#define TRD_HUB_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { TRD_SHA256_DIGITS = 64 };

typedef struct trd_sha256 {
    uint32_t state[8], addends[64];
    unsigned char block[64];
    uint64_t length; // in bytes so far, of which those past a whole block wait in `block`
} trd_sha256;

void trd_sha256_start(trd_sha256 *hash);

void trd_sha256_add(trd_sha256 *hash, const void *data, size_t size);

// In lower-case hexadecimal.
void trd_sha256_finish(trd_sha256 *hash, char digits[TRD_SHA256_DIGITS + 1]);

#endif
