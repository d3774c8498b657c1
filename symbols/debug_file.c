#include "symbols/debug_file.h"

#include <unistd.h>
#include <zlib.h>

#include "symbols/cursor.h"
#include "symbols/debuginfod.h"
#include "symbols/helper.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_CHECKSUMMED ((off_t)4 << 30)

enum { CHUNK = 64 * 1024 };

/* The proof that a candidate must give. */
struct proof {
    const struct build_id *id; /* preferred: it costs nothing */
    const uint32_t *checksum;
    const struct stat *not_this; /* a debuglink can name the binary itself */
};

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
    uint8_t chunk[CHUNK];
    uLong checksum = 0;
    if (file->status.st_size > MAX_CHECKSUMMED)
        return false;
    for (ssize_t at = 0, got; (got = pread(file->fd, chunk, sizeof chunk, at)) > 0; at += got)
        checksum = crc32(checksum, chunk, (uInt)got);
    return checksum == wanted;
}

/* Takes over `fd`. */
static struct elf_file *if_proven(int fd, const struct proof *proof)
{
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (!file || (file->status.st_ino == proof->not_this->st_ino &&
                  file->status.st_dev == proof->not_this->st_dev))
        return NULL;
    bool proven = proof->id->size ? build_id_equal(proof->id, &file->build_id)
                                  : proof->checksum && has_checksum(file, *proof->checksum);
    return proven ? g_steal_pointer(&file) : NULL;
}

/* Of the host's files, a container's binary may name only those that debug packages install. */
static struct elf_file *search_path(const char *path, const struct proof *proof,
                                    const struct root *root)
{
    struct elf_file *file = if_proven(root_open(root, path), proof);
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    if (file || root_is_own(root) || !g_str_has_prefix(plain, DEBUG_ROOT "/"))
        return file;
    g_autoptr(Root) host = root_new("/", root_owner(root));
    return if_proven(root_open(host, plain), proof);
}

static struct elf_file *search_paths(GPtrArray *paths, const struct proof *proof,
                                     const struct debug_search *search)
{
    struct elf_file *file = NULL;
    for (const char *const *extra = search->extras; !file && extra && *extra; extra++)
        file = if_proven(file_open_regular(*extra), proof);
    g_autofree char *hex = build_id_hex(proof->id);
    if (proof->id->size)
        g_ptr_array_insert(paths, 0,
                           g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2));
    g_autoptr(Root) own = search->root ? NULL : root_new("/", proof->not_this->st_uid);
    for (size_t i = 0; !file && i < paths->len; i++)
        file = search_path(paths->pdata[i], proof, search->root ?: own);
    if (file || !proof->id->size)
        return file;
    g_autofree char *cached = debuginfod_cached_path(proof->id);
    return if_proven(file_open_regular(cached), proof);
}

/* The folder that a file is in, as a process in the search's root sees it. Free with g_free(). */
static char *folder_of(const struct elf_file *file, const struct debug_search *search)
{
    g_autoptr(Root) own = search->root ? NULL : root_new("/", ANY_USER);
    g_autofree char *path = root_path_of(search->root ?: own, file);
    return g_path_get_dirname(path);
}

static void add_linked_paths(GPtrArray *paths, const char *folder, const char *name)
{
    g_ptr_array_add(paths, g_strdup_printf("%s/%s", folder, name));
    g_ptr_array_add(paths, g_strdup_printf("%s/.debug/%s", folder, name));
    g_ptr_array_add(paths, g_strdup_printf(DEBUG_ROOT "%s/%s", folder, name));
}

struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct debug_search *search)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Elf64_Shdr header;
    g_autoptr(GBytes) link =
        elf_file_contents(file, elf_file_section_named(file, ".gnu_debuglink", &header));
    uint32_t checksum = 0;
    if (link) {
        struct cursor in = cursor_over(g_bytes_get_data(link, NULL), g_bytes_get_size(link));
        const char *name = cursor_string(&in);
        cursor_take(&in, 3 - strlen(name) % 4);
        checksum = cursor_u32(&in);
        /* They differ in a chroot, and where the file was found by another name. */
        g_autofree char *mapped = g_path_get_dirname(path), *found = folder_of(file, search);
        add_linked_paths(paths, mapped, name);
        if (!g_str_equal(mapped, found))
            add_linked_paths(paths, found, name);
    }
    return search_paths(
        paths, &(struct proof){&file->build_id, link ? &checksum : NULL, &file->status}, search);
}

char *debug_file_shared_link(const struct elf_file *debug, struct build_id *id)
{
    Elf64_Shdr header;
    g_autoptr(GBytes) link =
        elf_file_contents(debug, elf_file_section_named(debug, ".gnu_debugaltlink", &header));
    if (!link)
        return NULL;
    struct cursor in = cursor_over(g_bytes_get_data(link, NULL), g_bytes_get_size(link));
    const char *path = cursor_string(&in);
    *id = build_id_make(in.at, in.left);
    return g_strdup(path);
}

struct elf_file *debug_file_find_shared(const struct elf_file *debug,
                                        const struct debug_search *search)
{
    struct build_id id;
    g_autofree char *link = debug_file_shared_link(debug, &id);
    if (!link)
        return NULL;
    g_autofree char *folder = g_path_is_absolute(link) ? g_strdup("/") : folder_of(debug, search);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
    return search_paths(paths, &(struct proof){.id = &id, .not_this = &debug->status}, search);
}

struct elf_file *debug_file_find_split(const struct elf_file *file, const struct root *root,
                                       const char *directory, const char *name)
{
    g_autofree char *own_path = root_path_of(root, file);
    if (!name) {
        g_autofree char *package = g_strconcat(own_path, ".dwp", NULL);
        return elf_file_new(root_open(root, package));
    }
    g_autofree char *built = g_build_filename(*name == '/' ? "/" : directory ?: ".", name, NULL);
    g_autofree char *folder = g_path_get_dirname(own_path), *last = g_path_get_basename(name);
    g_autofree char *below = g_build_filename(folder, name, NULL);
    g_autofree char *beside = g_build_filename(folder, last, NULL);
    const char *const paths[] = {built, below, beside};
    struct elf_file *split = NULL;
    for (size_t i = 0; !split && i < G_N_ELEMENTS(paths); i++)
        split = elf_file_new(root_open(root, paths[i]));
    return split;
}

/* HELPER_UNPACK_SYMBOLS writes to its second file, and says whether that is whole. */
struct elf_file *debug_file_embedded(const struct elf_file *file, const char **trouble)
{
    Elf64_Shdr header;
    int output = elf_file_section_named(file, ".gnu_debugdata", &header) ? helper_output_new() : -1;
    if (output < 0)
        return NULL;
    struct helper_call call = {
        .request = HELPER_UNPACK_SYMBOLS, .files = {file->fd, output}, .file_count = 2};
    g_autoptr(GBytes) reply = helper_call(&call, trouble);
    struct cursor in = message_cursor(reply);
    if (cursor_u8(&in) && helper_output_seal(output))
        return elf_file_new(output);
    close(output);
    return NULL;
}
