// Copying pages within a cache, or from one to another.
#include "common/sized.h"
#include "kernels/copy_pages/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

// A byte that crosses the bus to the host takes about as long as this many multiply-adds. Counting
// it so keeps a long swap under the driver's watchdog.
enum { WORK_OF_A_BYTE = 256 };

static bool same_page_shape(const trd_tensor *a, const trd_tensor *b)
{
    return a->rank == b->rank &&
           memcmp(a->shape + 1, b->shape + 1, (size_t)(a->rank - 1) * sizeof *a->shape) == 0;
}

static trd_status check(const trd_copy_pages_desc *desc, trd_door *door)
{
    const trd_tensor *from = &desc->from, *to = &desc->to, *pairs = &desc->pairs;
    TRD_TRY(trd_door_tensor(door, "from", from, TRD_ANY_RANK, TRD_ANY_TYPE | TRD_IN_PLACE));
    TRD_TRY(trd_door_tensor(door, "to", to, TRD_ANY_RANK, TRD_ANY_TYPE | TRD_WRITES));
    TRD_TRY(trd_door_same_type(door, "to", to, "from", from));
    if (!same_page_shape(from, to))
        return TRD_REFUSE(door, "from is %s and to is %s, and only their first axes may differ",
                          TRD_SHAPE(from), TRD_SHAPE(to));
    TRD_TRY(trd_door_tensor(door, "pairs", pairs, 2, TRD_OR_I64 | TRD_DENSE_ROWS));
    if (pairs->shape[1] != 2)
        return TRD_REFUSE(door, "pairs is %s, and must be [count, 2]", TRD_SHAPE(pairs));
    if (pairs->shape[0] > 1 && pairs->strides[0] != 2)
        return TRD_REFUSE(door,
                          "pairs has a stride of %" PRId64 " on its first axis, which must be 2",
                          pairs->strides[0]);
    return TRD_OK;
}

// A page's axes may lie in any order, if it is the same in both. As `to` does not overlap itself,
// its page has no gaps if it spans no more elements than it holds.
static trd_status measure_page(const trd_door *door, const trd_tensor *from, const trd_tensor *to,
                               int64_t *bytes)
{
    *bytes = 0;
    if (trd_elements(from) == 0 || trd_elements(to) == 0)
        return TRD_OK;
    int64_t elements = trd_elements(to) / to->shape[0], span = 1;
    bool alike = true;
    for (int32_t axis = 1; axis < to->rank; axis++) {
        span += (to->shape[axis] - 1) * to->strides[axis];
        alike = alike && trd_stride(from, axis) == trd_stride(to, axis);
    }
    if (span != elements || !alike)
        return TRD_REFUSE(door,
                          "from, %s, has strides %s and to has %s, and their pages must be laid "
                          "out alike, with no gaps",
                          TRD_SHAPE(from), trd_shape_string(from->rank, from->strides).text,
                          trd_shape_string(to->rank, to->strides).text);
    *bytes = elements * (int64_t)trd_type_size(to->type);
    return TRD_OK;
}

static trd_page_pool pool_of(const trd_tensor *tensor)
{
    return (trd_page_pool){trd_address(tensor), trd_byte_stride(tensor, 0),
                           (uint64_t)tensor->shape[0]};
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_copy_pages_desc *desc = descriptor;
    int64_t page_bytes;
    TRD_TRY(check(desc, door));
    TRD_TRY(measure_page(door, &desc->from, &desc->to, &page_bytes));

    trd_copy_pages_constants constants = {desc->pairs.type};
    trd_copy_pages_params params = {pool_of(&desc->from), pool_of(&desc->to),
                                    trd_address(&desc->pairs), (uint64_t)page_bytes};
    uint64_t offsets =
        params.from.address | params.from.stride | params.to.address | params.to.stride;
    if ((offsets | params.page_bytes) % 16 == 0)
        job->properties = TRD_WIDE_PAGES;
    job->m = desc->pairs.shape[0];
    job->n = page_bytes;
    job->k = WORK_OF_A_BYTE;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_copy_pages_operator = {
    .kind = TRD_OP_COPY_PAGES,
    .name = "copy-pages",
    .defaults = &(const trd_copy_pages_desc){.op.variant = NULL},
    .size = sizeof(trd_copy_pages_desc),
    .first_size = TRD_SIZE_THROUGH(trd_copy_pages_desc, pairs),
    .tables = trd_copy_pages_tables,
    .properties = (const char *const[]){"it needs pages of whole, aligned runs of 16 bytes"},
    .describe = describe,
};
