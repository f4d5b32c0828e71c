#include "runner/fetch.h"

#include <string.h>

#include "common/numbers.h"
#include "runner/folder.h"

static void copy_out(const trd_stored *stored, fetched *tensor)
{
    const trd_bnb_state *state = &stored->state;
    const trd_region regions[] = {{stored->data, stored->size},
                                  state->scales,
                                  state->code_book,
                                  state->nested_scales,
                                  state->nested_code_book};
    *tensor = (fetched){.stored = *stored};
    memcpy(tensor->start, stored->data,
           (size_t)trd_min((int64_t)stored->size, sizeof tensor->start));
    for (size_t i = 0; i < TRD_COUNT(regions); i++)
        for (size_t at = 0; at < regions[i].size; at++)
            tensor->sum += ((const unsigned char *)regions[i].data)[at];
}

trd_status fetch_tensor(checkpoint_opener *opener, const char *path, const char *name,
                        trd_extent extent, fetched *tensor, trd_error *error)
{
    trd_checkpoint *checkpoint;
    trd_stored stored;
    trd_status status = opener(path, &checkpoint, error);
    if (status == TRD_OK)
        status = checkpoint->methods->read(checkpoint, name, extent, &stored, error);
    if (status == TRD_OK) {
        int64_t rows = trd_max(extent.rows, 1);
        uint64_t size = (uint64_t)(rows * extent.columns) * trd_type_size(stored.type);
        if (stored.format != TRD_FORMAT_PLAIN)
            assert_int_equal(trd_format_size(stored.format, rows, extent.columns, &size, NULL),
                             TRD_OK);
        assert_int_equal(stored.size, size);
        assert_true(checkpoint->methods->has(checkpoint, name));
        assert_false(checkpoint->methods->has(checkpoint, "absent"));
        checkpoint->methods->release(&stored); // which must leave it readable
        copy_out(&stored, tensor ? tensor : &(fetched){0});
    }
    trd_checkpoint_close(checkpoint);
    return status;
}
