#include "symbols/binary.h"

#include "symbols/symtab.h"

struct binary {
    GHashTable *shelf;
    char *identity;
    unsigned users;
    struct elf_file *file;
    struct symtab *symtab;
};

GHashTable *binary_shelf_new(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

static char *identity_of(const struct stat *status)
{
    return g_strdup_printf("%lx %lx %lx %lx.%lx", status->st_dev, status->st_ino, status->st_size,
                           status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

struct binary *binary_open(GHashTable *shelf, const struct origin *origin,
                           const struct witness *witness, enum gap *gap)
{
    g_autoptr(ElfFile) file = origin_open(origin, witness, gap);
    if (!file)
        return NULL;
    g_autofree char *identity = identity_of(&file->status);
    struct binary *binary = g_hash_table_lookup(shelf, identity);
    if (!binary) {
        binary = g_new0(struct binary, 1);
        binary->shelf = shelf;
        binary->identity = g_steal_pointer(&identity);
        binary->file = g_steal_pointer(&file);
        binary->symtab = symtab_load(binary->file, SHT_SYMTAB);
        if (!binary->symtab)
            binary->symtab = symtab_load(binary->file, SHT_DYNSYM);
        g_hash_table_insert(shelf, binary->identity, binary);
    }
    binary->users++;
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary || --binary->users)
        return;
    g_hash_table_remove(binary->shelf, binary->identity);
    symtab_free(binary->symtab);
    elf_file_free(binary->file);
    g_free(binary->identity);
    g_free(binary);
}

enum gap binary_find(struct binary *binary, uint64_t offset, struct symbol *symbol)
{
    uint64_t address;
    if (!elf_file_address(binary->file, offset, &address))
        return GAP_CORRUPT;
    if (symtab_find(binary->symtab, address, symbol))
        return GAP_NONE;
    return elf_file_changed(binary->file) ? GAP_CORRUPT : GAP_STRIPPED;
}
