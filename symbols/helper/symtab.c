#include "symbols/helper/symtab.h"

#include "symbols/helper/libelf_handle.h"
#include "symbols/index.h"

enum { MAX_ALIASES = 32 };

struct symtab {
    const struct elf_file *file;
    Elf64_Shdr strings;
    GArray *index;
    GArray *labels; /* symbols without a size, reaching to the end of their section */
    bool has_locals;
    const struct range *found; /* by the last lookup, */
    char *name;                /* and its name */
};

static unsigned rank_of(const GElf_Sym *symbol)
{
    if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
        return 0;
    return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 1 : 2;
}

static bool names_code(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_name &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static bool names_variable(const GElf_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && symbol->st_name && symbol->st_size &&
           GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static void add_symbol(struct symtab *symtab, const GElf_Sym *symbol)
{
    struct range range =
        range_make(symbol->st_value, symbol->st_size, rank_of(symbol), symbol->st_name);
    Elf64_Shdr section;
    if (symbol->st_size) {
        symtab->has_locals |= GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
        g_array_append_val(symtab->index, range);
    } else if (elf_file_section_at(symtab->file, symbol->st_shndx, &section) &&
               section.sh_flags & SHF_EXECINSTR &&
               symbol->st_value - section.sh_addr < section.sh_size) {
        range = range_make(range.start, section.sh_addr + section.sh_size - range.start, range.rank,
                           range.name);
        g_array_append_val(symtab->labels, range);
    }
}

static struct symtab *load(const struct elf_file *file, unsigned type,
                           bool (*is_wanted)(const GElf_Sym *symbol))
{
    Elf64_Shdr header, strings;
    size_t section = elf_file_section_typed(file, type, &header);
    if (!section || header.sh_size > ELF_MAX_TABLE ||
        !elf_file_section_at(file, header.sh_link, &strings))
        return NULL;
    struct symtab *symtab = g_new(struct symtab, 1);
    *symtab = (struct symtab){
        .file = file, .strings = strings, .index = index_new(), .labels = index_new()};

    Elf *elf = libelf_open(file);
    Elf_Data *data = elf_getdata(elf_getscn(elf, section), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        symtab->has_locals |= GELF_ST_TYPE(symbol.st_info) == STT_FILE;
        if (is_wanted(&symbol))
            add_symbol(symtab, &symbol);
    }
    elf_end(elf);
    index_sort(symtab->index);
    index_sort(symtab->labels);
    return symtab;
}

struct symtab *symtab_load(const struct elf_file *file, unsigned type)
{
    return load(file, type, names_code);
}

struct symtab *symtab_load_variables(const struct elf_file *file, unsigned type)
{
    return load(file, type, names_variable);
}

void symtab_free(struct symtab *symtab)
{
    if (!symtab)
        return;
    g_array_unref(symtab->index);
    g_array_unref(symtab->labels);
    g_free(symtab->name);
    g_free(symtab);
}

/* The name without its symbol version; NULL for none, and for arm64's markers of code and data. */
static char *read_name(const struct symtab *symtab, uint32_t offset)
{
    g_autofree char *name = elf_file_string(symtab->file, &symtab->strings, offset);
    if (!name || *name == '$')
        return NULL;
    *strchrnul(name + 1, '@') = '\0';
    return g_steal_pointer(&name);
}

static char *best_name(const struct symtab *symtab, const GArray *index, const struct range *last,
                       uint64_t address)
{
    size_t before = (size_t)(last - index_at(index, 0));
    char *best = NULL;
    unsigned best_rank = 0;
    for (size_t back = 0; back <= MIN(before, MAX_ALIASES); back++) {
        const struct range *alias = last - back;
        if (alias->start != last->start)
            break;
        if (!range_covers(alias, address) || alias->rank < best_rank)
            continue;
        g_autofree char *name = read_name(symtab, alias->name);
        if (name && (!best || alias->rank > best_rank || symbol_name_is_better(name, best))) {
            g_free(best);
            best = g_steal_pointer(&name);
            best_rank = alias->rank;
        }
    }
    return best;
}

static bool find_in(struct symtab *symtab, const GArray *index, uint64_t address,
                    struct symbol *symbol)
{
    const struct range *range = index_find(index, address);
    if (!range)
        return false;
    if (range != symtab->found) {
        g_free(symtab->name);
        symtab->name = best_name(symtab, index, range, address);
        /* A name read from a file that has since been rewritten could be anything. */
        if (elf_file_changed(symtab->file))
            g_clear_pointer(&symtab->name, g_free);
        symtab->found = range;
    }
    *symbol = (struct symbol){.start = range->start, .size = range->size, .name = symtab->name};
    return symtab->name != NULL;
}

bool symtab_find(struct symtab *symtab, uint64_t address, struct symbol *symbol)
{
    return symtab && find_in(symtab, symtab->index, address, symbol);
}

bool symtab_find_label(struct symtab *symtab, uint64_t address, uint64_t floor, uint64_t ceiling,
                       struct symbol *symbol)
{
    if (!symtab || !find_in(symtab, symtab->labels, address, symbol))
        return false;
    size_t sized = index_position(symtab->index, address),
           label = index_position(symtab->labels, address);
    if (sized)
        floor = MAX(floor, index_at(symtab->index, sized - 1)->start +
                               index_at(symtab->index, sized - 1)->size);
    if (sized < symtab->index->len)
        ceiling = MIN(ceiling, index_at(symtab->index, sized)->start);
    if (label < symtab->labels->len)
        ceiling = MIN(ceiling, index_at(symtab->labels, label)->start);
    symbol->size = MIN(symbol->size, ceiling - symbol->start);
    return symbol->start >= floor;
}

bool symtab_is_complete(const struct symtab *symtab)
{
    return symtab && symtab->has_locals;
}
