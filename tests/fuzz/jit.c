/* A perf map or a jitdump. */
#include "engine/names/jit_table.h"
#include "tests/fuzz/fuzz.h"

static void add(void *table, const struct jit_entry *entry)
{
    g_assert(entry->moved_from || strlen(entry->name) > 0);
    jit_table_add(table, entry);
    struct jit_entry function;
    uint64_t address;
    if (jit_table_function(table, entry->start, &function, &address))
        g_assert(address - function.start < function.size && *function.name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_table table;
    jit_table_init(&table);
    g_assert(jit_parse_map((const char *)data, size, 0, add, &table) <= size);
    const char *path = fuzz_file(data, size);
    struct stat status;
    stat(path, &status);
    struct jit_file *dump =
        jit_file_new(&(struct process_ref){0}, &(struct origin){path, .inode = status.st_ino});
    while (jit_file_read(dump, add, &table) == JIT_HAS_MORE) {
    }
    jit_file_free(dump);
    jit_table_destroy(&table);
    return 0;
}
