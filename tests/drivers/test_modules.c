// Each Vulkan row against its own SPIR-V: it must state all the features and the shared memory that
// it takes, at every size of subgroups and matrices. The validation layer sees only lavapipe's.
#include <stdio.h>

#include "drivers/module.h"
#include "kernels/support.h"
#include "ops/choose.h"
#include "runtime/device.h"
#include "treadle/check.h"

enum {
    CONTROLLED = TRD_ON_VULKAN | TRD_HAS_SUBGROUPS | TRD_HAS_SUBGROUP_CONTROL,
    EVERY_TIER = CONTROLLED | TRD_HAS_COOPMAT | TRD_HAS_COOPMAT2 | TRD_HAS_BF16_MATRICES,
    LEAST_SHARED = 16384, // that Vulkan promises
};

// A device that runs nothing. The quick check leaves it with a pipeline for each case and variant.
static trd_status open_paper(trd_backend *backend, const trd_open_request *request,
                             trd_error *error)
{
    (void)request;
    (void)error;
    backend->facts = (trd_facts){
        .max_buffer = UINT32_MAX,
        .caps = {EVERY_TIER, 64, 1024, 65536, 32, 16, .submission_work = 1e12},
    };
    return TRD_OK;
}

static void close_paper(trd_backend *backend)
{
    (void)backend;
}

static trd_status wait_for_paper(trd_backend *backend, trd_error *error)
{
    (void)backend;
    (void)error;
    return TRD_OK;
}

static trd_status allocate_paper(trd_buffer *buffer, trd_error *error)
{
    (void)error;
    static uint64_t count;
    buffer->address = ++count << 32;
    return TRD_OK;
}

static void release_paper(trd_buffer *buffer)
{
    (void)buffer;
}

static trd_status write_paper(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                              trd_error *error)
{
    (void)buffer;
    (void)offset;
    (void)data;
    (void)size;
    (void)error;
    return TRD_OK;
}

static trd_status refuse_list(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error)
{
    (void)backend;
    (void)dispatches;
    (void)count;
    (void)time_each;
    (void)list;
    return TRD_FAIL(error, TRD_UNSUPPORTED, "paper runs nothing");
}

static const trd_driver paper = {
    .name = "paper",
    .open = open_paper,
    .close = close_paper,
    .wait = wait_for_paper,
    .allocate = allocate_paper,
    .release = release_paper,
    .write = write_paper,
    .list_create = refuse_list,
};

static void ignore_report(const trd_check_report *report, void *context)
{
    (void)report;
    (void)context;
}

// The tier whose features survey.c demands for a SPIR-V capability.
static uint32_t tier_of(uint32_t capability)
{
    switch (capability) {
    case 1:    // Shader
    case 11:   // Int64
    case 61:   // GroupNonUniform
    case 65:   // GroupNonUniformShuffle
    case 4433: // StorageBuffer16BitAccess
    case 4448: // StorageBuffer8BitAccess
    case 5347: // PhysicalStorageBufferAddresses
        return TRD_ON_VULKAN;
    case 9:    // Float16
    case 62:   // GroupNonUniformVote
    case 64:   // GroupNonUniformBallot
    case 5345: // VulkanMemoryModel
    case 6022: // CooperativeMatrixKHR
        return TRD_HAS_COOPMAT;
    case 5431: // CooperativeMatrixConversionsNV
    case 5432: // CooperativeMatrixPerElementOperationsNV
    case 5433: // CooperativeMatrixTensorAddressingNV
    case 5439: // TensorAddressingNV
        return TRD_HAS_COOPMAT2;
    case 5116: // BFloat16TypeKHR
    case 5118: // BFloat16CooperativeMatrixKHR
        return TRD_HAS_BF16_MATRICES;
    default: return 0;
    }
}

static void assert_states_its_needs(const char *op, const trd_variant *row, trd_kernel kernel,
                                    const trd_caps *caps)
{
    kernel.tile = trd_tile_on(row, caps);
    trd_glsl_constants constants = trd_glsl_constants_of(&kernel, caps, false);
    module m = module_of(row->code, &constants);

    char what[256];
    snprintf(what, sizeof what, "%s %s, with subgroups of %u and matrices of %u", op, row->name,
             caps->subgroup_size, caps->matrix_size);
    if (m.fault)
        fail_msg("%s: %s", what, m.fault);
    uint64_t stated =
        row->shared_bytes ? row->shared_bytes(&kernel.tile, kernel.constants, caps) : 0;
    if (m.shared_bytes > stated && m.shared_bytes > LEAST_SHARED)
        fail_msg("%s: takes %" PRIu64 " bytes of shared memory, not %" PRIu64 "", what,
                 m.shared_bytes, stated);
    if (kernel.tile.threads % caps->subgroup_size)
        fail_msg("%s: its %u threads are not full subgroups", what, kernel.tile.threads);
    if (m.minor_version > (row->needs & TRD_HAS_COOPMAT ? 6 : 5))
        fail_msg("%s: is SPIR-V 1.%u", what, m.minor_version);
    for (size_t i = 0; i < m.capability_count; i++)
        if (!(tier_of(m.capabilities[i]) & row->needs))
            fail_msg("%s: declares capability %u", what, m.capabilities[i]);
}

static void assert_on_every_device(const char *op, const trd_variant *row, const trd_kernel *kernel)
{
    for (uint32_t size = 1; size <= 128; size = size == 1 ? 4 : 2 * size) {
        for (uint32_t matrix = 8; matrix <= 16; matrix *= 2) {
            uint32_t features = size == 1 ? TRD_ON_VULKAN : size < matrix ? CONTROLLED : EVERY_TIER;
            trd_caps caps = {features, 64, 1024, .subgroup_size = size, .matrix_size = matrix};
            if (!trd_variant_missing(row, &caps) && (matrix == 16 || row->needs & TRD_HAS_COOPMAT))
                assert_states_its_needs(op, row, *kernel, &caps);
        }
    }
}

// With each set of constants that the check gave it.
static void assert_row(const trd_device *device, const char *op, const trd_variant *row)
{
    if (!row)
        return;
    if (raises_a_loose_difference(row->code))
        fail_msg("%s %s: an exponent's difference must go through below()", op, row->name);
    size_t found = 0;
    for (size_t i = 0; i < device->pipelines.count; i++) {
        const trd_pipeline *pipeline = device->pipelines.items[i];
        if (pipeline->kernel.code == row->code && strcmp(pipeline->name, row->name) == 0) {
            assert_on_every_device(op, row, &pipeline->kernel);
            found++;
        }
    }
    if (!found)
        fail_msg("no quick case reaches %s %s", op, row->name);
}

static void every_row_states_what_its_module_takes(void **state)
{
    (void)state;
    trd_device *device;
    assert_int_equal(trd_device_open_with(&paper, (trd_open_request){0}, NULL, &device, NULL),
                     TRD_OK);
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = true;
    uint32_t kind;
    for (size_t i = 0; (desc.op = trd_op_at(i, &kind)); i++)
        assert_int_equal(trd_check(device, &desc, ignore_report, NULL, NULL), TRD_UNSUPPORTED);

    const char *op;
    const trd_variant *row;
    for (size_t i = 0; (op = trd_op_at(i, &kind)); i++) {
        const trd_operator *operation = trd_operator_of(kind);
        for (size_t j = 0; (row = trd_variant_for(operation, &device->backend.facts.caps, j));
             j++) {
            if (row->code->size == 0) // this build has no matrix tiers
                continue;
            assert_row(device, op, row);
            assert_row(device, op, row->prelude);
            assert_row(device, op, row->postlude);
        }
    }
    trd_device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_states_what_its_module_takes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
