#include "tui/run/trigger.h"
#include "tests/support/testing.h"

static const char *as_read(const char *typed)
{
    struct trigger trigger;
    char condition[64];
    if (!trigger_parse(typed, &trigger))
        return "refused";
    trigger_describe(&trigger, condition, sizeof condition);
    return format("%s %s", condition, trigger.reason ?: "-");
}

TEST(a_condition_is_read_with_the_units_that_users_type)
{
    static const char *const cases[][2] = {
        {"cpu>80%", "cpu>80 -"},
        {"cpu>50ms", "cpu>50ms cpu"},
        {"rate>2M", "rate>2000000 -"},
        {" P99 >= 0.05 s", "p99>50ms -"},
        {"p50<300µs", "p50<300us -"},
        {"max>2m", "max>120s -"},
        {"max>0ms", "max>0ns -"},
        {"lock>2", "lock>2 lock"},
        {"runnable>4", "runnable>4 cpu"},
        {"wait>200ms", "wait>200ms -"},
        {"p99>50", "refused"},
        {"cores>1s", "refused"},
        {"p95>1s", "refused"},
        {"wait>-1ms", "refused"},
        {"wait", "refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(as_read(cases[i][0]), cases[i][1]);
}
