/* An ELF file, through everything that reads one. */
#include "symbols/binary.h"
#include "symbols/disassemble.h"
#include "symbols/libraries.h"
#include "symbols/sites.h"
#include "symbols/unwind.h"
#include "symbols/unwind_table.h"
#include "tests/fuzz/fuzz.h"

static void probe(struct binary *binary, uint64_t address)
{
    struct symbol symbol;
    if (binary_find(binary, address, &symbol) == NAME_FOUND)
        g_free(symbol_demangle(symbol.name));
    struct source_place places[MAX_INLINE_DEPTH];
    binary_lines(binary, address, places);
}

static const struct rule *rule_at(void *table, uint64_t address)
{
    static struct rule rule;
    rule = unwind_table_rule(table, address);
    return &rule;
}

/* The file serves as the stack too. */
static void unwind_everywhere(const struct origin *origin, const uint8_t *data, size_t size)
{
    struct unwind_table *table = unwind_table_load(origin, &(struct process_ref){0});
    struct unwind_input input = {machine_of(EM_X86_64), .known = UINT32_MAX, .stack = data,
                                 .stack_size = size,    .rule_at = rule_at,  .context = table};
    uint64_t addresses[16];
    for (uint64_t *pc = &input.registers[input.machine->pc]; table && *pc < MIN(size, 2048);
         *pc += 8)
        unwind(&input, &(struct trace){addresses, .capacity = G_N_ELEMENTS(addresses)});
    unwind_table_free(table);
}

static void find_sites(const struct elf_file *file, const char *path)
{
    g_autofree char *entry = g_strdup_printf("0x%lx", file->header.e_entry);
    sites_free(sites_find(file, path, &(struct debug_search){0}, entry));
    sites_free(sites_find(file, path, &(struct debug_search){0}, "main"));
    g_ptr_array_unref(libraries_of(path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct stat status;
    enum name_failure failure;
    g_autoptr(GHashTable) cache = binary_cache_new();
    stat(path, &status);
    struct binary *binary = binary_open(cache, &(struct origin){path, .inode = status.st_ino},
                                        &(struct process_ref){0}, &failure);
    for (uint64_t offset = 0, address; binary && offset < size; offset += 24)
        if (elf_file_address(binary_file(binary), offset, &address))
            probe(binary, address);
    if (binary)
        find_sites(binary_file(binary), path);
    binary_close(binary);
    unwind_everywhere(&(struct origin){path, .inode = status.st_ino}, data, size);
    return 0;
}
