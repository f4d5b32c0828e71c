// A template's limit on steps bounds its time only if slow work counts for many.
#include "text/jinja/evaluate.h"
#include "text/jinja/parser.h"
#include "text/support.h"

static void render(trd_jinja *run, void *source)
{
    const trd_node *statements = trd_jinja_parse(run, trd_span_of_string(source));
    run->steps = 0;
    trd_capture(run, statements, trd_scope_within(run, NULL));
}

static size_t steps_of(const char *source)
{
    trd_jinja run = {0};
    assert_int_equal(trd_jinja_attempt(&run, render, (void *)source, NULL), TRD_OK);
    trd_jinja_free(&run);
    return run.steps;
}

static void slow_work_counts_for_more_than_its_quick_twin(void **state)
{
    (void)state;
    assert_true(steps_of("{{ 1e308 % 3e-308 > 0 }}") > steps_of("{{ 0.0 % 3.0 > 0 }}") + 300);
    assert_true(steps_of("{{ 1e308 // 3.3 > 0 }}") > steps_of("{{ 4.0 // 3.3 > 0 }}") + 150);
    assert_true(steps_of("{{ '1e-9' | float > 0 }}") > steps_of("{{ '1000' | float > 0 }}") + 20);
    assert_true(steps_of("{{ 'a'.unknown }}") > steps_of("{{ none.unknown }}") + 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_work_counts_for_more_than_its_quick_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
