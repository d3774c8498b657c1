/* The argument of -e. */
#include "engine/events/syntax.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *list = fuzz_string(data, size);
    struct event_specs specs;
    struct error error = {0};
    specs_init(&specs, NULL, NULL);
    g_assert(syntax_parse(&specs, list, NULL, &error) ? specs.list->len > 0 : *error.message);
    specs_destroy(&specs);
    return 0;
}
