#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/index.h"

#define MAX_DWARF ((uint64_t)4 << 30) /* uncompressed */

enum { MAX_NESTING = 64 };

/* The address ranges of some DIEs. The names in the index are positions in `dies`. */
struct die_index {
    GArray *index, *dies;
};

struct lines {
    Dwarf *dwarf, *shared;
    struct die_index *units; /* built here because clang writes no .debug_aranges */
    GHashTable *functions;   /* a unit's offset to a die_index, built on first need */
};

static struct die_index *die_index_new(void)
{
    struct die_index *index = g_new(struct die_index, 1);
    *index = (struct die_index){index_new(), g_array_new(FALSE, FALSE, sizeof(Dwarf_Die))};
    return index;
}

static void die_index_free(void *pointer)
{
    struct die_index *index = pointer;
    g_array_unref(index->index);
    g_array_unref(index->dies);
    g_free(index);
}

/* Linkers move the ranges of discarded code to address 0 or 1, where they would cover real code. */
static void die_index_add(struct die_index *index, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    size_t before = index->index->len;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        struct range range = range_make(start, end - start, 0, index->dies->len);
        if (start > 1 && start < end)
            g_array_append_val(index->index, range);
    }
    if (index->index->len > before)
        g_array_append_vals(index->dies, die, 1);
}

static bool die_index_find(const struct die_index *index, uint64_t address, Dwarf_Die *die)
{
    const struct range *range = index_find(index->index, address);
    if (range)
        *die = g_array_index(index->dies, Dwarf_Die, range->name);
    return range != NULL;
}

bool has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_section_named(file, ".debug_info", &header) ||
           elf_file_section_named(file, ".zdebug_info", &header);
}

/*
 * libdw reads and inflates every section that it knows. Those about variables and macros are large.
 */
static void hide_unused_sections(const struct elf_file *file)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_pubnames", ".debug_aranges"};
    for (size_t i = 0; file && i < G_N_ELEMENTS(unused); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_section_named(file, unused[i], &header);
        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

Dwarf *dwarf_open(const struct elf_file *file)
{
    static const char *const strings[] = {".debug_str", ".debug_line_str", ".zdebug_str",
                                          ".zdebug_line_str"};
    hide_unused_sections(file);

    Dwarf *dwarf = file && elf_file_unpacked_size(file) <= MAX_DWARF
                       ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)
                       : NULL;
    /* libdw reads past a table of strings whose last one has no end. */
    for (size_t i = 0; dwarf && i < G_N_ELEMENTS(strings); i++) {
        GElf_Shdr header;
        const Elf_Data *data = elf_getdata(elf_file_section_named(file, strings[i], &header), NULL);
        if (data && data->d_buf && data->d_size)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
    return dwarf;
}

struct lines *lines_load(const struct elf_file *file, const struct elf_file *shared)
{
    /* Left to itself, libdw would open whatever path the link names, a FIFO say. */
    GElf_Shdr header;
    bool is_linked = elf_file_section_named(file, ".gnu_debugaltlink", &header);
    if (!has_dwarf(file) ||
        (shared && elf_file_section_named(shared, ".gnu_debugaltlink", &header)))
        return NULL;
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){.shared = dwarf_open(shared),
                            .units = die_index_new(),
                            .functions = g_hash_table_new_full(NULL, NULL, NULL, die_index_free)};
    if ((is_linked && !lines->shared) || !(lines->dwarf = dwarf_open(file))) {
        lines_free(lines);
        return NULL;
    }
    if (lines->shared)
        dwarf_setalt(lines->dwarf, lines->shared);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            die_index_add(lines->units, &unit);
    index_sort(lines->units->index);
    return lines;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    g_hash_table_unref(lines->functions);
    die_index_free(lines->units);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    g_free(lines);
}

/* Functions hide in namespaces and types, and lambdas in other functions, so the walk is whole. */
static struct die_index *index_functions(Dwarf_Die *unit)
{
    struct die_index *index = die_index_new();
    Dwarf_Die path[MAX_NESTING];
    for (int depth = dwarf_child(unit, path) == 0 ? 0 : -1; depth >= 0;) {
        int tag = dwarf_tag(&path[depth]);
        if (tag == DW_TAG_subprogram)
            die_index_add(index, &path[depth]);
        if (tag != DW_TAG_inlined_subroutine && depth + 1 < MAX_NESTING &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    index_sort(index->index);
    return index;
}

static bool find_function(struct lines *lines, Dwarf_Die *unit, uint64_t address,
                          Dwarf_Die *function)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
    struct die_index *index = g_hash_table_lookup(lines->functions, key);
    if (!index)
        g_hash_table_insert(lines->functions, key, index = index_functions(unit));
    return die_index_find(index, address, function);
}

/* Moves `scope` to its child that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); end == 0; end = dwarf_siblingof(scope, scope)) {
        int tag = dwarf_tag(scope);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(scope, address) == 1)
            return true;
    }
    return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* C's linkage names are glibc's internal aliases, which read worse than the plain ones. */
static const char *name_of(Dwarf_Die *call)
{
    const char *linkage =
        string_of(call, DW_AT_linkage_name) ?: string_of(call, DW_AT_MIPS_linkage_name);
    if (linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R")))
        return linkage;
    return string_of(call, DW_AT_name) ?: "[inlined]";
}

size_t lines_find(struct lines *lines, uint64_t address,
                  struct source_place places[MAX_INLINE_DEPTH])
{
    Dwarf_Die unit, scope, calls[MAX_INLINE_DEPTH - 1];
    if (!lines || !die_index_find(lines->units, address, &unit))
        return 0;
    size_t depth = 0;
    for (bool inside = find_function(lines, &unit, address, &scope);
         inside && depth < G_N_ELEMENTS(calls) && descend(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[depth++] = scope;

    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit, &files, NULL);
    const char *directory = string_of(&unit, DW_AT_comp_dir);
    places[0] =
        (struct source_place){.directory = directory, .file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineno(line, &places[0].line);
    for (size_t i = 0; i < depth; i++) {
        Dwarf_Die *call = &calls[depth - 1 - i];
        places[i].function = name_of(call);
        places[i + 1] = (struct source_place){
            NULL, directory, dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
            (int)number_of(call, DW_AT_call_line)};
    }
    return line || depth ? depth + 1 : 0;
}
