/* An ELF file, through everything that reads one. */
#include "symbols/libraries.h"
#include "symbols/sdt.h"
#include "symbols/sites.h"
#include "symbols/unwind.h"
#include "symbols/unwind_table.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/support/helper.h"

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
    const char *trouble;
    sites_free(sites_find(file, path, &(struct debug_search){0}, entry, &trouble));
    sites_free(sites_find(file, path, &(struct debug_search){0}, "main", &trouble));
    sites_free(sites_find_cheap(file, file->header.e_entry, &trouble));
    g_ptr_array_unref(libraries_of(path));
}

static void read_static_probes(const struct elf_file *file)
{
    g_autoptr(GArray) sites = sdt_sites(file);
    for (size_t i = 0; i < sites->len; i++) {
        for (char **text = g_array_index(sites, struct sdt_site, i).operands; *text; text++) {
            struct sdt_operand operand;
            sdt_parse_operand(*text, EM_X86_64, &operand);
            sdt_parse_operand(*text, EM_AARCH64, &operand);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct stat status;
    stat(path, &status);
    struct binary *binary = fuzz_binary(path);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint64_t offset = 0, address; binary && offset < size; offset += 24)
        if (elf_file_address(binary_file(binary), offset, &address))
            g_array_append_val(addresses, address);
    if (binary) {
        fuzz_names(binary, (const uint64_t *)addresses->data, addresses->len);
        fuzz_lines(binary, (const uint64_t *)addresses->data, addresses->len);
        find_sites(binary_file(binary), path);
        read_static_probes(binary_file(binary));
    }
    binary_close(binary);
    unwind_everywhere(&(struct origin){path, .inode = status.st_ino}, data, size);
    return 0;
}
