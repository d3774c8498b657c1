#include "symbols/binary.h"

#include "symbols/debug_file.h"
#include "symbols/functions.h"
#include "symbols/golang.h"
#include "symbols/plt.h"
#include "symbols/symtab.h"

struct binary {
    GHashTable *cache;
    char *identity;
    unsigned users;
    struct root *root;
    struct elf_file *file, *debug, *shared_debug, *embedded;
    struct symtab *symtab, *embedded_symtab;
    struct go_table *go;
    struct plt *plt;
    char *stub_name;
    /* These two are read on first need. */
    struct functions *functions;
    struct lines *lines;
    bool has_read_lines;
};

GHashTable *binary_cache_new(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

/* A file without a name, such as a copy of the vdso, has a new inode each time. */
static char *identity_of(const struct elf_file *file)
{
    const struct stat *status = &file->status;
    if (file->build_id.size && !status->st_nlink) {
        g_autofree char *id = build_id_hex(&file->build_id);
        return g_strdup_printf("%s %lx %x", id, status->st_size, status->st_uid);
    }
    return g_strdup_printf("%lx %lx %lx %lx.%lx", status->st_dev, status->st_ino, status->st_size,
                           status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

static void drop_tables(struct binary *binary)
{
    g_clear_pointer(&binary->lines, lines_free);
    g_clear_pointer(&binary->symtab, symtab_free);
    g_clear_pointer(&binary->embedded_symtab, symtab_free);
    g_clear_pointer(&binary->go, go_table_free);
    g_clear_pointer(&binary->embedded, elf_file_free);
    binary->has_read_lines = false;
}

/* A full symbol table leaves nothing for the others to add. */
static void load_tables(struct binary *binary)
{
    binary->symtab = binary->debug ? symtab_load(binary->debug, SHT_SYMTAB) : NULL;
    if (binary->symtab || (binary->symtab = symtab_load(binary->file, SHT_SYMTAB)))
        return;
    binary->symtab = symtab_load(binary->file, SHT_DYNSYM);
    binary->go = go_table_load(binary->file);
    if ((binary->embedded = debug_file_embedded(binary->file)))
        binary->embedded_symtab = symtab_load(binary->embedded, SHT_SYMTAB);
}

/* The file with the DWARF, which may be the binary's own; or NULL. */
static const struct elf_file *binary_debug_file(const struct binary *binary)
{
    const struct elf_file *file = binary->debug ?: binary->file;
    return has_dwarf(file) ? file : NULL;
}

/* Returns whether it found anything new. */
static bool find_debug_files(struct binary *binary, const char *path, const char *const *extras)
{
    const struct debug_search *search = &(struct debug_search){binary->root, extras};
    GElf_Shdr header;
    bool is_whole =
        has_dwarf(binary->file) && elf_file_section_typed(binary->file, SHT_SYMTAB, &header);
    bool found = !is_whole && !binary->debug &&
                 (binary->debug = debug_file_find(binary->file, path, search));
    if (!binary->shared_debug && binary_debug_file(binary))
        found |= (binary->shared_debug =
                      debug_file_find_shared(binary_debug_file(binary), search)) != NULL;
    return found;
}

struct binary *binary_open(GHashTable *cache, const struct origin *origin,
                           const struct process_ref *process_ref, enum name_failure *failure)
{
    g_autoptr(ElfFile) file = origin_open(origin, process_ref, failure);
    if (!file)
        return NULL;
    g_autofree char *identity = identity_of(file);
    struct binary *binary = g_hash_table_lookup(cache, identity);
    if (!binary) {
        binary = g_new0(struct binary, 1);
        binary->cache = cache;
        binary->identity = g_steal_pointer(&identity);
        binary->file = g_steal_pointer(&file);
        binary->plt = plt_new(binary->file);
        binary->root = root_of_binary(binary->file, origin->path, process_ref);
        find_debug_files(binary, origin->path, NULL);
        load_tables(binary);
        g_hash_table_insert(cache, binary->identity, binary);
    }
    binary->users++;
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary || --binary->users)
        return;
    g_hash_table_remove(binary->cache, binary->identity);
    drop_tables(binary);
    plt_free(binary->plt);
    functions_free(binary->functions);
    elf_file_free(binary->shared_debug);
    elf_file_free(binary->debug);
    elf_file_free(binary->file);
    root_free(binary->root);
    g_free(binary->stub_name);
    g_free(binary->identity);
    g_free(binary);
}

const struct elf_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

const char *binary_identity(const struct binary *binary)
{
    return binary->identity;
}

struct source_files *binary_source_files(const struct binary *binary)
{
    /* Anybody can make a debug file with the build-id of one of root's programs. */
    uid_t owner = root_owner(binary->root);
    if (owner == 0 && binary->debug)
        owner = binary->debug->status.st_uid;
    return source_files_new(binary->root, owner, binary->file->status.st_mtime);
}

bool binary_has_all_debug_files(const struct binary *binary)
{
    const struct elf_file *debug = binary_debug_file(binary);
    GElf_Shdr header;
    return debug &&
           (binary->shared_debug || !elf_file_section_named(debug, ".gnu_debugaltlink", &header));
}

void binary_offer(struct binary *binary, const char *const *paths)
{
    if (find_debug_files(binary, "/", paths)) {
        drop_tables(binary);
        load_tables(binary);
    }
}

static bool find_sized(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    return symtab_find(binary->symtab, address, symbol) ||
           symtab_find(binary->embedded_symtab, address, symbol) ||
           go_table_find(binary->go, address, symbol);
}

static bool find_stub(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    struct stub stub;
    if (!plt_find(binary->plt, address, &stub))
        return false;
    if (stub.resolver && find_sized(binary, stub.resolver, symbol))
        stub.callee = symbol->name;
    g_free(binary->stub_name);
    binary->stub_name = stub.callee ? g_strconcat(stub.callee, "@plt", NULL) : g_strdup("[plt]");
    *symbol = (struct symbol){.start = stub.start, .size = stub.size, .name = binary->stub_name};
    return true;
}

/* Assembly often gives a name and no size. The unwind tables then say how far the name reaches. */
static enum name_failure find_by_bounds(struct binary *binary, uint64_t address,
                                        struct symbol *symbol)
{
    if (!binary->functions)
        binary->functions = functions_load(binary->file);
    uint64_t floor, ceiling;
    bool is_bounded = functions_find(binary->functions, address, &floor, &ceiling);
    if ((is_bounded || symtab_is_complete(binary->symtab)) &&
        symtab_find_label(binary->symtab, address, floor, ceiling, symbol))
        return NAME_FOUND;
    *symbol =
        is_bounded ? (struct symbol){.start = floor, .size = ceiling - floor} : (struct symbol){0};
    return NAME_STRIPPED;
}

enum name_failure binary_find(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    if (find_stub(binary, address, symbol) || find_sized(binary, address, symbol))
        return NAME_FOUND;
    return elf_file_changed(binary->file) ? NAME_CORRUPT : find_by_bounds(binary, address, symbol);
}

static struct elf_file *open_split(void *context, const char *directory, const char *name)
{
    const struct binary *binary = context;
    return debug_file_find_split(binary->file, binary->root, directory, name);
}

size_t binary_lines(struct binary *binary, uint64_t address,
                    struct source_place places[MAX_INLINE_DEPTH])
{
    const struct elf_file *debug = binary->has_read_lines ? NULL : binary_debug_file(binary);
    if (debug && !elf_file_changed(debug))
        binary->lines =
            lines_load(debug, binary->shared_debug, (struct split_opener){open_split, binary});
    binary->has_read_lines = true;
    return lines_find(binary->lines, address, places);
}

bool binary_lacks_split_unit(const struct binary *binary)
{
    return lines_lack_split_unit(binary->lines);
}
