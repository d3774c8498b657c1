#include "symbols/symtab.h"

#include <unistd.h>

#include "symbols/index.h"

enum { NAME_CHUNK = 256, MAX_NAME = 64 * 1024, MAX_ALIASES = 32 };

struct symtab {
    const struct elf_file *file;
    GElf_Shdr strings;
    GArray *index;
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
    return symbol->st_shndx != SHN_UNDEF && symbol->st_name && symbol->st_size &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

struct symtab *symtab_load(const struct elf_file *file, unsigned type)
{
    GElf_Shdr header, strings;
    Elf_Scn *section = elf_file_section_typed(file, type, &header);
    if (!section || !gelf_getshdr(elf_getscn(file->elf, header.sh_link), &strings))
        return NULL;
    struct symtab *symtab = g_new(struct symtab, 1);
    *symtab = (struct symtab){.file = file, .strings = strings, .index = index_new()};

    /* libelf frees a section's data only with its handle, so the table gets a handle of its own. */
    Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
    Elf_Data *data = elf_getdata(elf_getscn(elf, elf_ndxscn(section)), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (!names_code(&symbol))
            continue;
        struct range range =
            range_make(symbol.st_value, symbol.st_size, rank_of(&symbol), symbol.st_name);
        g_array_append_val(symtab->index, range);
    }
    elf_end(elf);
    index_sort(symtab->index);
    return symtab;
}

void symtab_free(struct symtab *symtab)
{
    if (!symtab)
        return;
    g_array_unref(symtab->index);
    g_free(symtab->name);
    g_free(symtab);
}

/* The name without its symbol version, or NULL. */
static char *read_name(const struct symtab *symtab, uint32_t offset)
{
    if (offset >= symtab->strings.sh_size)
        return NULL;
    for (size_t size = NAME_CHUNK; size <= MAX_NAME; size *= 16) {
        char *name = g_malloc(size);
        ssize_t got = pread(symtab->file->fd, name, MIN(size, symtab->strings.sh_size - offset),
                            (off_t)(symtab->strings.sh_offset + offset));
        if (got > 0 && *name && memchr(name, 0, (size_t)got)) {
            *strchrnul(name + 1, '@') = '\0';
            return name;
        }
        g_free(name);
    }
    return NULL;
}

static char *best_name(const struct symtab *symtab, const struct range *last, uint64_t address)
{
    size_t before = (size_t)(last - index_at(symtab->index, 0));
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

bool symtab_find(struct symtab *symtab, uint64_t address, struct symbol *symbol)
{
    const struct range *range = symtab ? index_find(symtab->index, address) : NULL;
    if (!range)
        return false;
    if (range != symtab->found) {
        g_free(symtab->name);
        symtab->name = best_name(symtab, range, address);
        symtab->found = range;
    }
    /* A name read from a file that has since been rewritten could be anything. */
    if (!symtab->name || elf_file_changed(symtab->file))
        return false;
    *symbol = (struct symbol){.start = range->start, .size = range->size, .name = symtab->name};
    return true;
}
