// Finding an operator, and reading its size-stamped descriptor.
#include "common/sized.h"
#include "ops/operator.h"

enum { MAX_DESC = 4096 }; // bytes

#define OPERATOR(name) &trd_##name##_operator,
static const trd_operator *const operators[] = {TRD_OPERATORS(OPERATOR)};

const trd_operator *trd_operator_of(uint32_t kind)
{
    for (size_t i = 0; i < TRD_COUNT(operators); i++)
        if (operators[i]->kind == kind)
            return operators[i];
    return NULL;
}

const char *trd_op_at(size_t index, uint32_t *kind)
{
    if (index >= TRD_COUNT(operators))
        return NULL;
    *kind = operators[index]->kind;
    return operators[index]->name;
}

void trd_op_init(trd_op *op, uint32_t kind, size_t size)
{
    if (!op || size < sizeof *op)
        return;
    const trd_operator *operation = trd_operator_of(kind);
    if (operation)
        trd_sized_init(op, size, operation->defaults, operation->size);
    else // a newer release's, which planning will refuse
        trd_sized_init(op, size, &(trd_op){0}, sizeof *op);
    op->kind = kind;
}

static trd_status read_and_describe(const trd_operator *operation, const trd_op *op, trd_door *door,
                                    trd_job *job)
{
    alignas(8) unsigned char desc[MAX_DESC];
    if (operation->size > sizeof desc)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED, "its descriptor has outgrown MAX_DESC");
    memcpy(desc, operation->defaults, operation->size);
    TRD_TRY(trd_sized_read(desc, operation->size, operation->first_size, op, door->error));
    if (op->flags & ~(uint64_t)TRD_OP_CALLER_SCRATCH)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED, "unknown flags 0x%" PRIx64, op->flags);
    *job = (trd_job){.repeats = 1, .k = 1};
    TRD_TRY(operation->describe(desc, door, job));
    return trd_door_check_overlaps(door);
}

trd_status trd_describe(const trd_op *op, trd_door *door, const trd_operator **operation,
                        trd_job *job)
{
    if (!op)
        return TRD_FAIL(door->error, TRD_INVALID, "the operator is NULL");
    *operation = trd_operator_of(op->kind);
    if (!*operation && op->kind == 0)
        return TRD_FAIL(door->error, TRD_INVALID,
                        "the operator has no kind: fill its descriptor with trd_op_init");
    if (!*operation)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED,
                        "Treadle " TRD_VERSION " has no operator of kind %u", op->kind);
    return trd_within((*operation)->name, read_and_describe(*operation, op, door, job),
                      door->error);
}
