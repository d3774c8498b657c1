/* A tracepoint's description. */
#include "engine/model/kinds.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_string(data, size);
    struct kinds kinds;
    kinds_init(&kinds);
    g_assert(kinds_add(&kinds, "some:event", &(struct perf_event_attr){0}, text)->tracepoint_text);
    kinds_destroy(&kinds);
    return 0;
}
