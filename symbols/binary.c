#include "symbols/binary.h"

#include "symbols/debug_file.h"
#include "symbols/helper.h"

enum {
    /* On a busy machine each call costs two waits for a CPU. */
    ADDRESSES_IN_A_CALL = 1024,
    /* The first call inflates all of the DWARF. */
    LINES_SECONDS = 20,
};

/* Why the helper has no names or no lines for a file, or NULL. See helper_call(). */
struct troubles {
    const char *names, *lines;
};

struct binary_cache {
    GHashTable *open;     /* struct binary, by identity */
    GHashTable *troubles; /* of closed ones, by identity, so that no file is waited for twice */
};

struct binary {
    struct binary_cache *cache;
    char *identity;
    unsigned users;
    struct root *root;
    struct elf_file *file, *debug, *shared_debug, *embedded;
    struct helper_object names, lines, variables;
    struct troubles troubles;
    bool has_sought_embedded, lacks_split_unit;
};

struct binary_cache *binary_cache_new(void)
{
    struct binary_cache *cache = g_new(struct binary_cache, 1);
    cache->open = g_hash_table_new(g_str_hash, g_str_equal);
    cache->troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return cache;
}

void binary_cache_free(struct binary_cache *cache)
{
    g_hash_table_unref(cache->open);
    g_hash_table_unref(cache->troubles);
    g_free(cache);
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
    helper_forget(&binary->names);
    helper_forget(&binary->lines);
    helper_forget(&binary->variables);
    g_clear_pointer(&binary->embedded, elf_file_free);
    binary->has_sought_embedded = false;
    binary->lacks_split_unit = false;
}

static bool has_symtab(const struct elf_file *file)
{
    Elf64_Shdr header;
    return file && elf_file_section_typed(file, SHT_SYMTAB, &header);
}

/* The file with the DWARF, which may be the binary's own; or NULL. */
static const struct elf_file *binary_debug_file(const struct binary *binary)
{
    const struct elf_file *file = binary->debug ?: binary->file;
    return elf_file_has_dwarf(file) ? file : NULL;
}

/* Returns whether it found anything new. */
static bool find_debug_files(struct binary *binary, const char *path, const char *const *extras)
{
    const struct debug_search *search = &(struct debug_search){binary->root, extras};
    bool is_whole = elf_file_has_dwarf(binary->file) && has_symtab(binary->file);
    bool found = !is_whole && !binary->debug &&
                 (binary->debug = debug_file_find(binary->file, path, search));
    if (!binary->shared_debug && binary_debug_file(binary))
        found |= (binary->shared_debug =
                      debug_file_find_shared(binary_debug_file(binary), search)) != NULL;
    return found;
}

struct binary *binary_open(struct binary_cache *cache, const struct origin *origin,
                           const struct process_ref *process_ref, enum name_failure *failure)
{
    g_autoptr(ElfFile) file = origin_open(origin, process_ref, failure);
    if (!file)
        return NULL;
    g_autofree char *identity = identity_of(file);
    struct binary *binary = g_hash_table_lookup(cache->open, identity);
    if (!binary) {
        binary = g_new0(struct binary, 1);
        binary->cache = cache;
        binary->identity = g_steal_pointer(&identity);
        binary->file = g_steal_pointer(&file);
        binary->root = root_of_binary(binary->file, origin->path, process_ref);
        find_debug_files(binary, origin->path, NULL);
        const struct troubles *troubles = g_hash_table_lookup(cache->troubles, binary->identity);
        if (troubles)
            binary->troubles = *troubles;
        g_hash_table_insert(cache->open, binary->identity, binary);
    }
    binary->users++;
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary || --binary->users)
        return;
    g_hash_table_remove(binary->cache->open, binary->identity);
    if (binary_trouble(binary))
        g_hash_table_insert(binary->cache->troubles, g_strdup(binary->identity),
                            g_memdup2(&binary->troubles, sizeof binary->troubles));
    drop_tables(binary);
    elf_file_free(binary->shared_debug);
    elf_file_free(binary->debug);
    elf_file_free(binary->file);
    root_free(binary->root);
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
    Elf64_Shdr header;
    return debug &&
           (binary->shared_debug || !elf_file_section_named(debug, ".gnu_debugaltlink", &header));
}

void binary_offer(struct binary *binary, const char *const *paths)
{
    if (find_debug_files(binary, "/", paths))
        drop_tables(binary);
}

static int descriptor_of(const struct elf_file *file)
{
    return file ? file->fd : -1;
}

/* The call's arguments are whether to demangle, and the addresses. */
static GBytes *ask_about(struct helper_call call, const uint64_t *addresses, size_t count,
                         const char **trouble)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    message_add_u8(arguments, !symbol_is_shown_mangled());
    message_add(arguments, addresses, count * sizeof *addresses);
    call.arguments = arguments;
    return helper_call(&call, trouble);
}

/*
 * For each address HELPER_NAMES gives a failure, the bounds and, with NAME_FOUND, the name, which
 * is left out if it is the one before. `symbol` holds that one.
 */
static bool read_symbol(struct cursor *in, enum name_failure *failure, struct symbol *symbol)
{
    uint8_t code = cursor_u8(in);
    symbol->start = cursor_u64(in);
    symbol->size = cursor_u64(in);
    if (code != NAME_FOUND && code != NAME_STRIPPED && code != NAME_CORRUPT)
        return false;
    *failure = code;
    if (code == NAME_FOUND)
        symbol->name = message_take_optional(in) ?: symbol->name;
    return !in->failed && (code != NAME_FOUND || symbol->name);
}

/* Visits the addresses from `first`, and returns the end of those that the helper answered. */
static size_t find_some(struct binary *binary, const uint64_t *addresses, size_t first, size_t end,
                        symbol_visitor *visit, void *context)
{
    struct helper_call call = {
        .request = HELPER_NAMES,
        .files = {binary->file->fd, descriptor_of(binary->debug), descriptor_of(binary->embedded)},
        .file_count = 3,
        .object = &binary->names};
    g_autoptr(GBytes) reply =
        ask_about(call, addresses + first, end - first, &binary->troubles.names);
    if (!reply)
        return first;
    struct cursor in = message_cursor(reply);
    struct symbol read = {0};
    for (size_t i = first; i < end; i++) {
        enum name_failure failure;
        if (!read_symbol(&in, &failure, &read)) {
            binary->troubles.names = helper_reject_reply();
            return i;
        }
        struct symbol symbol = read;
        if (failure != NAME_FOUND)
            symbol.name = NULL;
        visit(context, i, failure, &symbol);
    }
    return end;
}

/* A helper that opened a file only after it was rewritten would not notice. */
static bool is_too_late_for(const struct helper_object *object, const struct elf_file *file)
{
    return !helper_has(object) && elf_file_changed(file);
}

static void unpack_embedded_symbols(struct binary *binary)
{
    if (!binary->has_sought_embedded && !binary->troubles.names && !has_symtab(binary->debug) &&
        !has_symtab(binary->file))
        binary->embedded = debug_file_embedded(binary->file, &binary->troubles.names);
    binary->has_sought_embedded = true;
}

void binary_find(struct binary *binary, const uint64_t *addresses, size_t count,
                 symbol_visitor *visit, void *context)
{
    unpack_embedded_symbols(binary);
    size_t done = 0;
    while (done < count && !binary->troubles.names &&
           !is_too_late_for(&binary->names, binary->file))
        done = find_some(binary, addresses, done, MIN(done + ADDRESSES_IN_A_CALL, count), visit,
                         context);
    for (; done < count; done++)
        visit(context, done, binary->troubles.names ? NAME_HELPER_FAILED : NAME_CORRUPT,
              &(struct symbol){0});
}

static bool is_writable(const struct elf_file *file, uint64_t address)
{
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

/* HELPER_VARIABLE gives the offset and the name, or nothing. */
char *binary_find_variable(struct binary *binary, uint64_t address, uint64_t *offset)
{
    if (!is_writable(binary->file, address) || binary->troubles.names ||
        is_too_late_for(&binary->variables, binary->file))
        return NULL;
    struct helper_call call = {.request = HELPER_VARIABLE,
                               .files = {binary->file->fd, descriptor_of(binary->debug)},
                               .file_count = 2,
                               .object = &binary->variables};
    g_autoptr(GBytes) reply = ask_about(call, &address, 1, &binary->troubles.names);
    struct cursor in = message_cursor(reply);
    *offset = cursor_u64(&in);
    return g_strdup(message_take_optional(&in));
}

/* The helper names the file, but it is looked up with the rights of the binary's owner. */
static int open_split(void *context, struct cursor *question)
{
    const struct binary *binary = context;
    const char *directory = message_take_optional(question);
    const char *name = message_take_optional(question);
    g_autoptr(ElfFile) split = debug_file_find_split(binary->file, binary->root, directory, name);
    return split ? g_steal_fd(&split->fd) : -1;
}

/* For each address HELPER_LINES gives a depth and that many places. */
static size_t read_places(struct cursor *in, struct source_place places[MAX_INLINE_DEPTH])
{
    size_t depth = cursor_u8(in);
    in->failed |= depth > MAX_INLINE_DEPTH;
    for (size_t i = 0; i < depth && !in->failed; i++) {
        places[i].function = message_take_optional(in);
        places[i].directory = message_take_optional(in);
        places[i].file = message_take_optional(in);
        places[i].line = cursor_i32(in);
        /* All but the outermost are inlined functions, which have names. */
        in->failed |= (places[i].function != NULL) != (i + 1 < depth);
    }
    return in->failed ? 0 : depth;
}

static void find_some_lines(struct binary *binary, const uint64_t *addresses, size_t first,
                            size_t end, lines_visitor *visit, void *context)
{
    struct helper_call call = {
        .request = HELPER_LINES,
        .files = {binary_debug_file(binary)->fd, descriptor_of(binary->shared_debug)},
        .file_count = 2,
        .object = &binary->lines,
        .seconds = LINES_SECONDS,
        .open_file = open_split,
        .context = binary};
    g_autoptr(GBytes) reply =
        ask_about(call, addresses + first, end - first, &binary->troubles.lines);
    if (!reply)
        return;
    struct cursor in = message_cursor(reply);
    for (size_t i = first; i < end; i++) {
        struct source_place places[MAX_INLINE_DEPTH];
        size_t depth = read_places(&in, places);
        if (depth)
            visit(context, i, places, depth);
    }
    binary->lacks_split_unit = cursor_u8(&in);
    if (in.failed)
        binary->troubles.lines = helper_reject_reply();
}

void binary_lines(struct binary *binary, const uint64_t *addresses, size_t count,
                  lines_visitor *visit, void *context)
{
    const struct elf_file *debug = binary_debug_file(binary);
    if (!debug || is_too_late_for(&binary->lines, debug))
        return;
    for (size_t done = 0; done < count && !binary_trouble(binary); done += ADDRESSES_IN_A_CALL)
        find_some_lines(binary, addresses, done, MIN(done + ADDRESSES_IN_A_CALL, count), visit,
                        context);
}

bool binary_lacks_split_unit(const struct binary *binary)
{
    return binary->lacks_split_unit;
}

const char *binary_trouble(const struct binary *binary)
{
    return binary->troubles.names ?: binary->troubles.lines;
}
