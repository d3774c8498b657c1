/* The argument of -e. */
#include "engine/events/spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *list = fuzz_string(data, size);
    struct wishes wishes;
    struct error error = {0};
    wishes_init(&wishes, NULL, NULL);
    g_assert(spec_parse(&wishes, list, NULL, &error) ? wishes.list->len > 0 : *error.message);
    wishes_destroy(&wishes);
    return 0;
}
