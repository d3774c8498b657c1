/* The kernel's BTF. */
#include "engine/capture/type_excerpt.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char a[] = "a", b[] = "b";
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(names, a);
    g_hash_table_add(names, b);
    g_autoptr(GBytes) excerpt = type_excerpt_make(fuzz_file(data, size), names);
    if (!excerpt)
        return 0;
    /* An excerpt has nothing more to leave out. */
    const char *path = fuzz_file(g_bytes_get_data(excerpt, NULL), g_bytes_get_size(excerpt));
    g_autoptr(GBytes) again = type_excerpt_make(path, names);
    g_assert(!again || g_bytes_get_size(again) <= g_bytes_get_size(excerpt));
    return 0;
}
