// The printable character that stands for each byte in a byte-level vocabulary. Printable Latin-1
// stands for itself, and the other 68 bytes take U+0100 onwards.
#ifndef TRD_TEXT_BYTE_SPELLING_H
#define TRD_TEXT_BYTE_SPELLING_H

#include <stdint.h>

enum { TRD_NO_BYTE = -1 };

static inline uint32_t trd_character_of_byte(unsigned char byte)
{
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0)
        return 0x121 + byte - 0x7F;
    return byte == 0xAD ? 0x143 : byte;
}

// The byte, or TRD_NO_BYTE.
static inline int trd_byte_of_character(uint32_t code)
{
    uint32_t byte = code < 0x100   ? code
                    : code < 0x121 ? code - 0x100
                    : code < 0x143 ? code - 0x121 + 0x7F
                                   : 0xAD;
    return trd_character_of_byte((unsigned char)byte) == code ? (int)byte : TRD_NO_BYTE;
}

#endif
