#include "symbols/exports.h"

#include <string.h>
#include <unistd.h>

/* Above what any runtime has, so that a crafted table cannot take much time or memory. */
enum { MOST_EXPORTS = 8192, LONGEST_NAME = 256, LARGEST_TABLE = 64 << 20 };

struct exports {
    GHashTable *by_name;
};

static GBytes *read_table(const struct elf_file *file, size_t index)
{
    Elf64_Shdr header;
    if (!elf_file_section_at(file, index, &header) || header.sh_size > LARGEST_TABLE)
        return NULL;
    return elf_file_contents(file, index);
}

static bool is_wanted(const char *name, size_t room, const char *const *prefixes)
{
    room = MIN(room, LONGEST_NAME);
    for (; *prefixes; prefixes++) {
        if (*name != **prefixes)
            continue;
        size_t length = strlen(*prefixes);
        if (length < room && memcmp(name, *prefixes, length) == 0)
            return strnlen(name, room) < room;
    }
    return false;
}

struct exports *exports_read(const struct elf_file *file, unsigned type,
                             const char *const *prefixes)
{
    struct exports *exports = g_new(struct exports, 1);
    exports->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Elf64_Shdr header;
    size_t index = file->is_64_bit ? elf_file_section_typed(file, type, &header) : 0;
    g_autoptr(GBytes) table = index ? read_table(file, index) : NULL;
    g_autoptr(GBytes) strings = table ? read_table(file, header.sh_link) : NULL;
    if (!strings)
        return exports;
    size_t table_size, names_size;
    const Elf64_Sym *symbols = g_bytes_get_data(table, &table_size);
    const char *names = g_bytes_get_data(strings, &names_size);
    for (size_t i = 0; i < table_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= names_size ||
            !is_wanted(names + symbol->st_name, names_size - symbol->st_name, prefixes))
            continue;
        struct exported found = {symbol->st_value, symbol->st_size};
        g_hash_table_insert(exports->by_name, g_strdup(names + symbol->st_name),
                            g_memdup2(&found, sizeof found));
        if (g_hash_table_size(exports->by_name) == MOST_EXPORTS)
            break;
    }
    return exports;
}

void exports_free(struct exports *exports)
{
    if (exports)
        g_hash_table_unref(exports->by_name);
    g_free(exports);
}

const struct exported *exports_find(const struct exports *exports, const char *name)
{
    return g_hash_table_lookup(exports->by_name, name);
}

bool exports_read_data(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t within = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz &&
            size <= segment->p_filesz - within)
            return pread(file->fd, to, size, (off_t)(segment->p_offset + within)) == (ssize_t)size;
    }
    return false;
}
