#include "symbols/unwind_table.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "symbols/debug_file.h"
#include "symbols/go_rule.h"
#include "symbols/helper/dwarf_file.h"
#include "symbols/helper/functions.h"
#include "symbols/helper/plt.h"

enum { ENTRY_CODE = 64 /* bytes */, LOOKUPS_REMEMBERED = 256 };
enum { SLOW_LOOKUP = 20000000, MOST_WASTED = 2000000000 /* nanoseconds */ };

struct unwind_table {
    const struct machine *machine;
    struct elf_file *file, *debug;
    struct dwarf_file *frames, *debug_frames;
    Elf *whole; /* a second handle, for a file without sections */
    Dwarf_CFI *eh_frame;
    bool is_indexed; /* by .eh_frame_hdr */
    unsigned lookups;
    int64_t wasted; /* nanoseconds, in slow lookups */
    Dwarf *dwarf;   /* for .debug_frame */
    struct go_table *go;
    struct functions *functions; /* or NULL, where they would be slow to list */
    struct plt *plt;
    uint64_t signal_return, thunk, loader_entry; /* addresses, or 0 */
};

static bool has_debug_frame(const struct elf_file *file)
{
    GElf_Shdr header;
    return file && (elf_file_section_named(file, ".debug_frame", &header) ||
                    elf_file_section_named(file, ".zdebug_frame", &header));
}

static void load_debug_frame(struct unwind_table *table, const struct origin *origin,
                             const struct process_ref *process_ref)
{
    if (!has_debug_frame(table->file)) {
        g_autoptr(Root) root = root_of_binary(table->file, origin->path, process_ref);
        table->debug =
            debug_file_find(table->file, origin->path, &(struct debug_search){.root = root});
    }
    const struct elf_file *holder = table->debug ?: table->file;
    table->dwarf = has_debug_frame(holder)
                       ? dwarf_open(table->debug_frames = dwarf_file_new(dup(holder->fd)))
                       : NULL;
    if (!table->dwarf)
        g_clear_pointer(&table->debug, elf_file_free);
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

/* libdw uses .eh_frame_hdr only if it is listed first, and otherwise parses all of .eh_frame. gold
 * lists it second. Returns whether there is such an index. */
static bool list_index_first(const struct elf_file *file, Elf *elf)
{
    enum { EMPTY_INDEX = 12 };
    GElf_Shdr index_header, frames_header;
    Elf_Scn *index = elf_getscn(elf, elf_file_section_named(file, ".eh_frame_hdr", &index_header)),
            *frames = elf_getscn(elf, elf_file_section_named(file, ".eh_frame", &frames_header));
    if (!elf_ndxscn(index) || index_header.sh_size <= EMPTY_INDEX ||
        index_header.sh_size > ELF_MAX_TABLE)
        return false;
    return elf_ndxscn(index) < elf_ndxscn(frames) ||
           (gelf_update_shdr(frames, &index_header) && gelf_update_shdr(index, &frames_header));
}

/* Without the section libdw reads the whole file, and libelf then leaks what it had read before. */
static void load_eh_frame(struct unwind_table *table, struct elf_file *file)
{
    GElf_Shdr header;
    if (elf_file_section_named(file, ".eh_frame", &header)) {
        table->is_indexed = list_index_first(file, table->frames->elf);
        table->eh_frame =
            header.sh_size > ELF_MAX_TABLE ? NULL : dwarf_getcfi_elf(table->frames->elf);
        return;
    }
    GElf_Phdr segment;
    for (int i = 0; !table->whole && gelf_getphdr(table->frames->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME && (uint64_t)file->status.st_size <= ELF_MAX_TABLE)
            table->whole = elf_begin(file->fd, ELF_C_READ, NULL);
    if (elf_cntl(table->whole, ELF_C_FDREAD) == 0)
        table->eh_frame = dwarf_getcfi_elf(table->whole);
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
    *table = (struct unwind_table){machine, .go = go_table_load(file), .plt = plt_new(file)};
    table->frames = dwarf_file_new(dup(file->fd));
    if (table->frames)
        load_eh_frame(table, file);
    table->functions = table->is_indexed ? functions_load(file) : NULL;
    table->file = g_steal_pointer(&file);
    /* Go keeps frame pointers, and its .debug_frame would bring all of its DWARF along. */
    if (!table->go)
        load_debug_frame(table, origin, process_ref);
    find_undescribed_code(table, origin->path);
    dwarf_file_detach(table->frames);
    dwarf_file_detach(table->debug_frames);
    elf_file_detach(table->file);
    elf_file_detach(table->debug);
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    dwarf_cfi_end(table->eh_frame);
    elf_end(table->whole);
    dwarf_end(table->dwarf);
    go_table_free(table->go);
    functions_free(table->functions);
    plt_free(table->plt);
    dwarf_file_free(table->frames);
    dwarf_file_free(table->debug_frames);
    elf_file_free(table->debug);
    elf_file_free(table->file);
    g_free(table);
}

/* libdw keeps each entry that it has met in a tree, which soon is slower than the file's index. */
static void forget_entries(struct unwind_table *table)
{
    if (!table->eh_frame || !table->is_indexed || ++table->lookups % LOOKUPS_REMEMBERED)
        return;
    dwarf_cfi_end(table->eh_frame);
    table->eh_frame = dwarf_getcfi_elf(table->frames->elf);
}

/*
 * A corrupt entry can make libdw clear gigabytes for its registers, at each lookup. Such a file
 * loses its rules. The dearer clock, which leaves out waiting, is read only once there is cause.
 */
static Dwarf_Frame *find_frame(struct unwind_table *table, uint64_t address)
{
    if (table->wasted > MOST_WASTED)
        return NULL;
    clockid_t clock = table->wasted ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    struct timespec before, after;
    Dwarf_Frame *frame;
    clock_gettime(clock, &before);
    bool found = dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0 ||
                 dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address, &frame) == 0;
    clock_gettime(clock, &after);
    int64_t took = nanoseconds(after) - nanoseconds(before);
    if (took > SLOW_LOOKUP)
        table->wasted += table->wasted ? took : 1;
    return found ? frame : NULL;
}

struct rule unwind_table_rule(struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    if (!table || !elf_file_address(table->file, offset, &address))
        return (struct rule){0};
    /* As a return address it is looked up one byte early. */
    if (table->signal_return && address + 1 - table->signal_return <= 8)
        return rule_for_signal(table->machine);
    forget_entries(table);

    Dwarf_Frame *frame = find_frame(table, address);
    if (frame) {
        struct rule rule = rule_from_frame(table->machine, frame, address);
        free(frame);
        return rule;
    }
    struct rule rule = {.kind = RULE_NONE};
    if (go_rule_at(table->go, table->machine, address, &rule))
        return rule;
    if (table->loader_entry && address - table->loader_entry < ENTRY_CODE)
        return (struct rule){.kind = RULE_OUTERMOST};
    /* lld and mold give stubs no rules. */
    if ((table->thunk && address - table->thunk < 4) || plt_contains(table->plt, address))
        return rule_at_entry(table->machine);
    frame = find_frame(table, address + 1);
    rule.flags = frame ? RULE_BEFORE_FUNCTION : 0;
    free(frame);
    return rule;
}

uint64_t unwind_table_function(const struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    struct symbol symbol;
    if (!table || !elf_file_address(table->file, offset, &address))
        return 0;
    if (go_table_find(table->go, address, &symbol))
        return symbol.start | UINT64_C(1) << 63;
    return table->functions ? functions_position(table->functions, address) : 0;
}
