/* The description of an object. The first two bytes are its kind and its number. */
#include "engine/ingest/object_names.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct object_description *description = g_malloc(sizeof *description + size - 2);
    *description = (struct object_description){
        .kind = data[0] % 16, .number = data[1], .size = (uint32_t)size - 2};
    memcpy(description + 1, data + 2, description->size);
    g_autoptr(Text) name = object_name(description, 1);
    g_free(description);
    g_assert(!name || (g_utf8_validate(name->chars, -1, NULL) && !strpbrk(name->chars, "\033\n")));
    return 0;
}
