/* The argument of --trigger. */
#include "tests/fuzz/fuzz.h"
#include "tui/run/trigger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_string(data, size);
    struct trigger trigger, again;
    if (!trigger_parse(text, &trigger))
        return 0;
    g_assert(trigger.level >= 0 && trigger.level <= 1e18);
    char described[64];
    trigger_describe(&trigger, described, sizeof described);
    g_assert(trigger_parse(described, &again));
    g_assert(again.metric == trigger.metric && again.above == trigger.above &&
             again.reason == trigger.reason);
    return 0;
}
