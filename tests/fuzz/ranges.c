/* The argument of --time. */
#include "engine/base/clock.h"
#include "tests/fuzz/fuzz.h"
#include "tui/run/time_range.h"
#include "tui/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_string(data, size);
    struct typed_range typed;
    struct time_range range;
    if (as_range.parse(text, &typed) &&
        typed_range_place(&typed, 1798898580 * SECOND, &range) == PLACED)
        g_assert(range.from < range.to && range.to <= FOREVER);
    return 0;
}
