#include "symbols/unwind_table.h"

#include "symbols/cfi_file.h"
#include "symbols/debug_file.h"
#include "symbols/go_rule.h"

enum { ENTRY_CODE = 64 /* bytes */ };

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct unwind_table {
    const struct machine *machine;
    struct elf_file *file; /* detached */
    struct cfi eh_frame, debug_frame;
    struct go_table *go;
    Elf64_Shdr stubs[G_N_ELEMENTS(stub_sections)];
    size_t stub_section_count;
    uint64_t signal_return, thunk, loader_entry; /* addresses, or 0 */
    const char *trouble;
};

static void load_debug_frame(struct unwind_table *table, const struct origin *origin,
                             const struct process_ref *process_ref)
{
    g_autoptr(ElfFile) debug = NULL;
    if (!cfi_has_debug_frame(table->file)) {
        g_autoptr(Root) root = root_of_binary(table->file, origin->path, process_ref);
        debug = debug_file_find(table->file, origin->path, &(struct debug_search){.root = root});
    }
    table->debug_frame = cfi_load_debug_frame(debug ?: table->file, table->machine,
                                              table->file->header.e_entry, &table->trouble);
}

/* lld and mold give stubs no rules. */
static void find_stubs(struct unwind_table *table)
{
    Elf64_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        if (elf_file_section_named(table->file, stub_sections[i], &header))
            table->stubs[table->stub_section_count++] = header;
}

static bool is_in_stub(const struct unwind_table *table, uint64_t address)
{
    for (size_t i = 0; i < table->stub_section_count; i++)
        if (address - table->stubs[i].sh_addr < table->stubs[i].sh_size)
            return true;
    return false;
}

static uint64_t find_code(const struct elf_file *file, uint64_t from, uint64_t length,
                          const char *code, size_t size)
{
    char found[8];
    for (uint64_t at = from; at < from + length && elf_file_read(file, at, found, size); at += 4)
        if (memcmp(found, code, size) == 0)
            return at;
    return 0;
}

/* Three pieces of code that the kernel and glibc give no rules. */
static void find_undescribed_code(struct unwind_table *table, const char *path)
{
    uint64_t entry = table->file->header.e_entry;
    if (table->machine->elf == EM_AARCH64 && *path == '[') /* mov x8, #139; svc #0 */
        table->signal_return =
            find_code(table->file, 0, UINT16_MAX, "\x68\x11\x80\xd2\x01\0\0\xd4", 8);
    if (table->machine->elf == EM_386) /* mov (%esp), %ebx; ret. The first one is part of _start. */
        table->thunk = find_code(table->file, (entry + 48) & ~UINT64_C(15), 2 * ENTRY_CODE,
                                 "\x8b\x1c\x24\xc3", 4);
    if (strstr(path, "/ld-"))
        table->loader_entry = entry;
}

struct unwind_table *unwind_table_load(const struct origin *origin,
                                       const struct process_ref *process_ref)
{
    enum name_failure failure;
    g_autoptr(ElfFile) file = origin_open(origin, process_ref, &failure);
    const struct machine *machine = file ? machine_of(file->header.e_machine) : NULL;
    if (!machine)
        return NULL;
    struct unwind_table *table = g_new(struct unwind_table, 1);
    *table = (struct unwind_table){.machine = machine,
                                   .eh_frame = cfi_load_eh_frame(file, machine),
                                   .go = go_table_load(file)};
    table->file = g_steal_pointer(&file);
    /* Go keeps frame pointers, and its own table says more than its .debug_frame. */
    if (!table->go)
        load_debug_frame(table, origin, process_ref);
    find_undescribed_code(table, origin->path);
    find_stubs(table);
    elf_file_detach(table->file);
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    cfi_destroy(&table->eh_frame);
    cfi_destroy(&table->debug_frame);
    go_table_free(table->go);
    elf_file_free(table->file);
    g_free(table);
}

const char *unwind_table_trouble(const struct unwind_table *table)
{
    return table ? table->trouble : NULL;
}

static bool find_described(struct unwind_table *table, uint64_t address, struct rule *rule)
{
    return cfi_rule_at(&table->eh_frame, address, rule) ||
           cfi_rule_at(&table->debug_frame, address, rule);
}

struct rule unwind_table_rule(struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    if (!table || !elf_file_address(table->file, offset, &address))
        return (struct rule){0};
    /* As a return address it is looked up one byte early. */
    if (table->signal_return && address + 1 - table->signal_return <= 8)
        return rule_for_signal(table->machine);
    struct rule rule;
    if (find_described(table, address, &rule) ||
        go_rule_at(table->go, table->machine, address, &rule))
        return rule;
    if (table->loader_entry && address - table->loader_entry < ENTRY_CODE)
        return (struct rule){.kind = RULE_OUTERMOST};
    if ((table->thunk && address - table->thunk < 4) || is_in_stub(table, address))
        return rule_at_entry(table->machine);
    /* Without the rules that it may have, following its frame pointer would be a guess. */
    if (table->trouble)
        return rule_dead_end();
    bool is_before_function = find_described(table, address + 1, &rule);
    return (struct rule){.kind = RULE_NONE, .flags = is_before_function ? RULE_BEFORE_FUNCTION : 0};
}

uint64_t unwind_table_function(const struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    struct symbol symbol;
    if (!table || !elf_file_address(table->file, offset, &address))
        return 0;
    if (go_table_find(table->go, address, &symbol))
        return symbol.start | UINT64_C(1) << 63;
    return cfi_index_rank(&table->eh_frame.index, address);
}
