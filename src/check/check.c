// The door of treadle/check.h: finds the suite of each operator that was asked for.
#include "check/suite.h"
#include "common/names.h"
#include "common/sized.h"

#define SUITE(name) &trd_##name##_suite,
static const trd_suite *const suites[] = {TRD_OPERATORS(SUITE)}; // in the order of trd_op_at

static const trd_check_desc defaults = {.size = sizeof defaults};

void trd_check_desc_init(trd_check_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &defaults, sizeof defaults);
}

static bool selects_a_variant(const trd_device *device, uint32_t kind, const trd_check_desc *desc)
{
    const char *name, *missing;
    for (size_t i = 0; (name = trd_suite_variant(device, kind, desc, i, &missing)); i++)
        if (name[0])
            return true;
    return false;
}

static trd_status check_op_name(const char *wanted, trd_error *error)
{
    trd_names names = {0};
    const char *name;
    uint32_t kind;
    for (size_t i = 0; (name = trd_op_at(i, &kind)); i++) {
        if (!wanted || strcmp(name, wanted) == 0)
            return TRD_OK;
        trd_names_add(&names, name);
    }
    return TRD_FAIL(error, TRD_INVALID, "there is no operator \"%s\": choose from %s", wanted,
                    names.text);
}

trd_status trd_check(trd_device *device, const trd_check_desc *desc, trd_check_visitor *visit,
                     void *context, trd_error *error)
{
    trd_check_desc ours = defaults;
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_check_desc, seed), desc,
                               error));
    if (!device || !visit)
        return TRD_FAIL(error, TRD_INVALID, "check: the %s is NULL", device ? "visitor" : "device");
    TRD_TRY(check_op_name(ours.op, error));

    bool checked = false;
    const char *op;
    uint32_t kind;
    for (size_t i = 0; (op = trd_op_at(i, &kind)); i++) {
        if ((ours.op && strcmp(op, ours.op) != 0) || !selects_a_variant(device, kind, &ours))
            continue;
        TRD_TRY(trd_suite_run(device, suites[i], op, &ours, visit, context, error));
        checked = true;
    }
    if (!checked)
        return TRD_FAIL(error, TRD_INVALID, "no variant of %s on %s has \"%s\" in its name",
                        ours.op ? ours.op : "any operator", trd_device_get_info(device)->name,
                        ours.variant);
    return TRD_OK;
}
