// The self-test of subgroups, on a device that cannot be made to use a given size.
#include "drivers/support.h"

static void only_the_true_size_passes(void **state)
{
    fixture own = open_again(*state, "subgroup-control", ""), *f = &own;
    trd_caps *caps = &f->device->backend.facts.caps;
    if (f->device->info.is_gpu && !(caps->features & TRD_HAS_SUBGROUPS)) {
        close_own(f);
        print_message("this GPU's subgroups are used only under control\n");
        skip();
    }
    assert_int_equal(caps->features & (TRD_HAS_SUBGROUPS | TRD_HAS_SUBGROUP_CONTROL),
                     TRD_HAS_SUBGROUPS);
    assert_computes(f);

    uint32_t true_size = caps->subgroup_size;
    for (uint32_t size = 2; size <= 128; size *= 2) {
        bool as_stated = size != true_size;
        caps->subgroup_size = size;
        assert_ok(f, trd_vk_probe_subgroups(gpu_of(f), &as_stated, &f->error));
        assert_int_equal(as_stated, size == true_size);
    }
    close_own(f);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_true_size_passes)};
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
