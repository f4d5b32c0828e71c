// Copying pages, which are just bytes here. Group g owns `tile.n` bytes, from block g % across, of
// pair g / across, where `across` tiles cover a page.
#ifndef TRD_KERNELS_COPY_PAGES_PARAMS_H
#define TRD_KERNELS_COPY_PAGES_PARAMS_H

#include "kernels/blocks.h"

// A property: every page is whole, aligned runs of 16 bytes.
#define TRD_WIDE_PAGES 2U

#define TRD_COPY_PAGES_CONSTANTS(X) X(0, pair_type)
TRD_CONSTANTS(trd_copy_pages_constants, TRD_COPY_PAGES_CONSTANTS);

TRD_BLOCK(trd_page_pool)
{
    uint64_t address;
    uint64_t stride; // in bytes
    uint64_t count;
};

TRD_BLOCK(trd_copy_pages_params)
{
    trd_page_pool from, to;
    uint64_t pairs;
    uint64_t page_bytes;
};

#endif
