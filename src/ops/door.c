#include "ops/door.h"

#include <math.h>
#include <stdio.h>

#include "core/fp8.h"
#include "ops/views.h"

trd_shape_text trd_shape_string(int32_t rank, const int64_t *shape)
{
    trd_shape_text result = {"["};
    size_t used = 1;
    for (int32_t axis = 0; axis < rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape[axis]);
    memcpy(result.text + used, "]", 2);
    return result;
}

// NULL if the type suits the use, and else those that would.
static const char *types_wanted(trd_type type, unsigned use)
{
    if (use & TRD_ANY_TYPE)
        return trd_type_size(type) ? NULL : "a trd_type";
    if (use & TRD_OR_I64)
        return type == TRD_I32 || type == TRD_I64 ? NULL : "i32 or i64";
    if (use & TRD_INTEGERS)
        return type == TRD_I32 ? NULL : "i32";
    if (use & TRD_ONLY_F32)
        return type == TRD_F32 ? NULL : "f32";
    if (trd_is_float(type))
        return NULL;
    if (use & TRD_OR_FP8)
        return trd_is_fp8(type) ? NULL : "f32, f16, bf16, e4m3 or e5m2";
    if (use & TRD_OR_BOOL)
        return type == TRD_BOOL ? NULL : "f32, f16, bf16 or bool";
    return "f32, f16 or bf16";
}

static trd_status check_form(const trd_door *door, const char *name, const trd_tensor *tensor,
                             int32_t rank, unsigned use)
{
    if (tensor->type == TRD_NONE)
        return TRD_REFUSE(door, "%s is missing", name);
    if (tensor->rank < 1 || tensor->rank > TRD_MAX_RANK)
        return TRD_REFUSE(door, "%s has rank %d, not 1 to %d: was it sliced or transposed wrongly?",
                          name, tensor->rank, TRD_MAX_RANK);
    const char *wanted = types_wanted(tensor->type, use);
    if (wanted)
        return TRD_REFUSE(door, "%s is %s, and must be %s", name, trd_type_name(tensor->type),
                          wanted);
    if (rank != TRD_ANY_RANK && tensor->rank != rank)
        return TRD_REFUSE(door, "%s is %s, of rank %d, and must have rank %d", name,
                          TRD_SHAPE(tensor), tensor->rank, rank);

    double rows = 1;
    int32_t last = tensor->rank - 1;
    for (int32_t axis = 0; axis <= last; axis++) {
        if (tensor->shape[axis] < 0 || tensor->shape[axis] > INT32_MAX)
            return TRD_REFUSE(door, "%s is %s, and an axis holds 0 to 2^31 - 1 entries", name,
                              TRD_SHAPE(tensor));
        if (tensor->strides[axis] < 0)
            return TRD_REFUSE(door, "%s has a negative stride, %" PRId64 ", on axis %d", name,
                              tensor->strides[axis], axis);
        rows *= axis < last ? (double)tensor->shape[axis] : 1;
    }
    if (rows > INT32_MAX)
        return TRD_REFUSE(door, "%s is %s, which is 2^31 rows or more", name, TRD_SHAPE(tensor));
    if (use & TRD_DENSE_ROWS && tensor->shape[last] > 1 && tensor->strides[last] != 1)
        return TRD_REFUSE(door, "%s has a stride of %" PRId64 " on its last axis, which must be 1",
                          name, tensor->strides[last]);
    return TRD_OK;
}

// The bytes from the first element to the end of the last; false if that overflows.
static bool measure(const trd_tensor *tensor, uint64_t *extent)
{
    *extent = 0;
    if (trd_elements(tensor) == 0)
        return true;
    uint64_t elements = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        uint64_t reach;
        if (__builtin_mul_overflow(tensor->shape[axis] - 1, tensor->strides[axis], &reach) ||
            __builtin_add_overflow(elements, reach, &elements))
            return false;
    }
    return !__builtin_mul_overflow(elements, trd_type_size(tensor->type), extent) &&
           *extent <= INT64_MAX;
}

static trd_status check_place(const trd_door *door, const char *name, const trd_tensor *tensor,
                              uint64_t extent)
{
    const trd_buffer *buffer = tensor->buffer;
    if (trd_address(tensor) % trd_type_size(tensor->type))
        return TRD_REFUSE(door, "%s, at offset %" PRIu64 ", is not aligned to the %zu bytes of %s",
                          name, tensor->offset, trd_type_size(tensor->type),
                          trd_type_name(tensor->type));
    if (extent == 0 || (!buffer && door->planning))
        return TRD_OK;
    if (!buffer)
        return TRD_REFUSE(door, "%s has no buffer", name);
    if (buffer->backend != door->backend)
        return TRD_REFUSE(door, "%s is in a buffer of another device", name);
    if (tensor->offset > buffer->size || extent > buffer->size - tensor->offset)
        return TRD_REFUSE(door,
                          "%s, %s of %s, spans %" PRIu64 " bytes from offset %" PRIu64
                          ", past the end of its buffer of %" PRIu64,
                          name, TRD_SHAPE(tensor), trd_type_name(tensor->type), extent,
                          tensor->offset, buffer->size);
    return TRD_OK;
}

// Each axis of an output must step over all that the axes with smaller strides cover.
static bool may_overlap_itself(const trd_tensor *tensor)
{
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t covered = 1;
        for (int32_t other = 0; other < tensor->rank; other++)
            if (other != axis && tensor->strides[other] <= tensor->strides[axis])
                covered += (tensor->shape[other] - 1) * tensor->strides[other];
        if (tensor->shape[axis] > 1 && tensor->strides[axis] < covered)
            return true;
    }
    return false;
}

trd_status trd_door_tensor(trd_door *door, const char *name, const trd_tensor *tensor, int32_t rank,
                           unsigned use)
{
    if (tensor->type == TRD_NONE && use & TRD_OPTIONAL)
        return TRD_OK;
    TRD_TRY(check_form(door, name, tensor, rank, use));
    uint64_t extent;
    if (!measure(tensor, &extent))
        return TRD_REFUSE(door, "%s, %s with strides %s, spans more than any buffer", name,
                          TRD_SHAPE(tensor), trd_shape_string(tensor->rank, tensor->strides).text);
    TRD_TRY(check_place(door, name, tensor, extent));
    if (extent && use & TRD_WRITES && may_overlap_itself(tensor))
        return TRD_REFUSE(door, "%s, %s with strides %s, overlaps itself", name, TRD_SHAPE(tensor),
                          trd_shape_string(tensor->rank, tensor->strides).text);
    if (extent && tensor->buffer)
        door->accesses[door->count++] =
            (trd_access){name, tensor, use, trd_address(tensor), trd_address(tensor) + extent};
    return TRD_OK;
}

trd_status trd_door_shaped(trd_door *door, const char *name, const trd_tensor *tensor, int32_t rank,
                           const int64_t *shape, unsigned use)
{
    TRD_TRY(trd_door_tensor(door, name, tensor, TRD_ANY_RANK, use));
    if (tensor->type != TRD_NONE &&
        (tensor->rank != rank || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) != 0))
        return TRD_REFUSE(door, "%s is %s, and must be %s", name, TRD_SHAPE(tensor),
                          trd_shape_string(rank, shape).text);
    return TRD_OK;
}

trd_status trd_door_vector(trd_door *door, const char *name, const trd_tensor *tensor,
                           int64_t length, unsigned use)
{
    return trd_door_shaped(door, name, tensor, 1, &length, use | TRD_DENSE_ROWS);
}

static bool same_view(const trd_access *a, const trd_access *b)
{
    const trd_tensor *s = a->tensor, *t = b->tensor;
    if (a->begin != b->begin || trd_type_size(s->type) != trd_type_size(t->type) ||
        s->rank != t->rank)
        return false;
    for (int32_t axis = 0; axis < s->rank; axis++)
        if (s->shape[axis] != t->shape[axis] ||
            (s->shape[axis] > 1 && s->strides[axis] != t->strides[axis]))
            return false;
    return true;
}

// Whether the first or last byte of `part` is one of those that `whole` holds. Views with gaps can
// interleave without touching, as queries and keys do in one buffer, so only gapless ones count.
static bool lands_on(const trd_access *part, const trd_access *whole)
{
    uint64_t bytes = (uint64_t)trd_elements(whole->tensor) * trd_type_size(whole->tensor->type);
    if (bytes != whole->end - whole->begin || may_overlap_itself(whole->tensor))
        return part->begin == whole->begin;
    return (part->begin >= whole->begin && part->begin < whole->end) ||
           (part->end > whole->begin && part->end <= whole->end);
}

trd_status trd_door_check_overlaps(const trd_door *door)
{
    for (const trd_access *out = door->accesses; out < door->accesses + door->count; out++) {
        if (!(out->use & TRD_WRITES))
            continue;
        for (const trd_access *other = door->accesses; other < door->accesses + door->count;
             other++) {
            if (other == out || (other->use & TRD_IN_PLACE && same_view(out, other)))
                continue;
            if (lands_on(out, other) || lands_on(other, out))
                return TRD_REFUSE(door, "%s overlaps %s%s", out->name, other->name,
                                  other->use & TRD_IN_PLACE ? " without being the same view" : "");
        }
    }
    return TRD_OK;
}

trd_status trd_door_scratch(trd_door *door, uint64_t address, uint64_t size)
{
    for (const trd_access *other = door->accesses; other < door->accesses + door->count; other++)
        if (address < other->end && other->begin < address + size)
            return TRD_REFUSE(door, "the scratch overlaps %s", other->name);
    door->accesses[door->count++] =
        (trd_access){"scratch", NULL, TRD_WRITES, address, address + size};
    return TRD_OK;
}

trd_status trd_door_choice(const trd_door *door, const char *name, int value, int last)
{
    if (value < 0 || value > last)
        return TRD_REFUSE(door, "%s is %d, and must be 0 to %d", name, value, last);
    return TRD_OK;
}

trd_status trd_door_epsilon(const trd_door *door, float epsilon)
{
    if (!isfinite(epsilon) || epsilon < 0)
        return TRD_REFUSE(door, "epsilon is %g, and must be finite and not negative", epsilon);
    return TRD_OK;
}

trd_status trd_door_starts(trd_door *door, const char *name, const trd_tensor *starts, unsigned use)
{
    TRD_TRY(trd_door_tensor(door, name, starts, 1, use | TRD_INDICES));
    if (starts->type != TRD_NONE && starts->shape[0] == 0)
        return TRD_REFUSE(
            door, "%s is empty, and must hold one entry more than there are sequences", name);
    return TRD_OK;
}

trd_status trd_door_same_type(const trd_door *door, const char *name, const trd_tensor *tensor,
                              const char *other_name, const trd_tensor *other)
{
    if (tensor->type != other->type)
        return TRD_REFUSE(door, "%s is %s and %s is %s, and they must have one type", name,
                          trd_type_name(tensor->type), other_name, trd_type_name(other->type));
    return TRD_OK;
}
