#include "symbols/helper/line_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/helper/split_dwarf.h"
#include "symbols/index.h"

enum { MAX_NESTING = 64 };

/* The address ranges of some DIEs. The names in the index are positions in `dies`. */
struct die_index {
    GArray *index, *dies;
};

/* What is read of a unit on first need. */
struct unit {
    struct dwarf_file *split_file; /* its .dwo, or NULL */
    struct split_unit *split;      /* from that or from the package, or NULL */
    struct die_index *functions;
};

struct lines {
    const struct dwarf_file *file;
    struct split_opener opener;
    Dwarf *dwarf, *shared;
    struct dwarf_image nothing; /* stands for a dwz file where there is none */
    struct dwarf_file *package;
    bool sought_package, lacks_split_unit;
    struct die_index *units; /* built here because clang writes no .debug_aranges */
    GHashTable *read_units;  /* a unit's offset to its struct unit */
    GArray *ranges;          /* of the DIE that is being looked at */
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

/* Fills `lines->ranges`. `split` is the DIE's unit if that is a split one. */
static void read_ranges(struct lines *lines, const struct split_unit *split, Dwarf_Die *die)
{
    g_array_set_size(lines->ranges, 0);
    if (split) {
        split_unit_ranges(split, die, lines->ranges);
        return;
    }
    Dwarf_Addr base;
    struct address_range range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        g_array_append_val(lines->ranges, range);
}

/* Linkers move the ranges of discarded code to address 0 or 1, where they would cover real code. */
static void die_index_add(struct die_index *index, Dwarf_Die *die, const GArray *ranges)
{
    size_t before = index->index->len;
    for (size_t i = 0; i < ranges->len; i++) {
        struct address_range code = g_array_index(ranges, struct address_range, i);
        struct range range = range_make(code.start, code.end - code.start, 0, index->dies->len);
        if (code.start > 1 && code.start < code.end)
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

static void unit_free(void *pointer)
{
    struct unit *unit = pointer;
    die_index_free(unit->functions);
    split_unit_free(unit->split);
    dwarf_file_free(unit->split_file);
    g_free(unit);
}

struct lines *lines_load(const struct dwarf_file *file, const struct dwarf_file *shared,
                         struct split_opener opener)
{
    if (!elf_file_has_dwarf(file->file))
        return NULL;
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){.file = file,
                            .opener = opener,
                            .shared = dwarf_open(shared),
                            .nothing = dwarf_image_empty(file),
                            .units = die_index_new(),
                            .read_units = g_hash_table_new_full(NULL, NULL, NULL, unit_free),
                            .ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range))};
    Elf64_Shdr header;
    bool lacks_shared =
        !lines->shared && elf_file_section_named(file->file, ".gnu_debugaltlink", &header);
    if (lacks_shared || !lines->nothing.dwarf || !(lines->dwarf = dwarf_open(file))) {
        lines_free(lines);
        return NULL;
    }
    dwarf_setalt(lines->dwarf, lines->shared ?: lines->nothing.dwarf);
    if (lines->shared)
        dwarf_setalt(lines->shared, lines->nothing.dwarf);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (unit.addr) {
            read_ranges(lines, NULL, &unit);
            die_index_add(lines->units, &unit, lines->ranges);
        }
    }
    index_sort(lines->units->index);
    return lines;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    g_hash_table_unref(lines->read_units);
    g_array_unref(lines->ranges);
    die_index_free(lines->units);
    dwarf_file_free(lines->package);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    dwarf_image_destroy(&lines->nothing);
    g_free(lines);
}

/* Functions hide in namespaces and types, and lambdas in other functions, so the walk is whole. */
static struct die_index *index_functions(struct lines *lines, const struct split_unit *split,
                                         Dwarf_Die *unit)
{
    struct die_index *index = die_index_new();
    Dwarf_Die path[MAX_NESTING];
    for (int depth = dwarf_child(unit, path) == 0 ? 0 : -1; depth >= 0;) {
        int tag = dwarf_tag(&path[depth]);
        if (tag == DW_TAG_subprogram) {
            read_ranges(lines, split, &path[depth]);
            die_index_add(index, &path[depth], lines->ranges);
        }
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

/* Moves `scope` to its child that holds the address. */
static bool descend(struct lines *lines, const struct unit *unit, Dwarf_Die *scope,
                    uint64_t address)
{
    for (int end = dwarf_child(scope, scope); end == 0; end = dwarf_siblingof(scope, scope)) {
        int tag = dwarf_tag(scope);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
            continue;
        read_ranges(lines, unit->split, scope);
        for (size_t i = 0; i < lines->ranges->len; i++) {
            struct address_range code = g_array_index(lines->ranges, struct address_range, i);
            if (address >= code.start && address < code.end)
                return true;
        }
    }
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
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

/* The package comes first, since the .dwo files of a program that has one are seldom kept. */
static void read_split_unit(struct lines *lines, Dwarf_Die *skeleton, struct unit *unit)
{
    const struct split_opener *opener = &lines->opener;
    const char *name = split_unit_name(skeleton);
    if (!name)
        return;
    if (!lines->sought_package)
        lines->package = opener->open(opener->context, NULL, NULL);
    lines->sought_package = true;
    if (lines->package)
        unit->split = split_unit_load(lines->file, skeleton, lines->package, lines->nothing.dwarf);
    if (unit->split)
        return;
    unit->split_file = opener->open(opener->context, string_of(skeleton, DW_AT_comp_dir), name);
    if (unit->split_file)
        unit->split =
            split_unit_load(lines->file, skeleton, unit->split_file, lines->nothing.dwarf);
    lines->lacks_split_unit |= !unit->split;
    dwarf_file_detach(unit->split_file); /* a program can have thousands */
}

static const struct unit *read_unit(struct lines *lines, Dwarf_Die *die)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(die));
    struct unit *unit = g_hash_table_lookup(lines->read_units, key);
    if (unit)
        return unit;
    unit = g_new0(struct unit, 1);
    read_split_unit(lines, die, unit);
    unit->functions =
        index_functions(lines, unit->split, unit->split ? split_unit_die(unit->split) : die);
    g_hash_table_insert(lines->read_units, key, unit);
    return unit;
}

size_t lines_find(struct lines *lines, uint64_t address,
                  struct source_place places[MAX_INLINE_DEPTH])
{
    Dwarf_Die unit, scope, calls[MAX_INLINE_DEPTH - 1];
    if (!lines || !die_index_find(lines->units, address, &unit))
        return 0;
    size_t depth = 0;
    const struct unit *contents = read_unit(lines, &unit);
    for (bool inside = die_index_find(contents->functions, address, &scope);
         inside && depth < G_N_ELEMENTS(calls) && descend(lines, contents, &scope, address);)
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

bool lines_lack_split_unit(const struct lines *lines)
{
    return lines && lines->lacks_split_unit;
}
