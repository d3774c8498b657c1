#include "engine/events/target_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/host/mappings.h"
#include "engine/host/proc.h"
#include "symbols/libraries.h"
#include "symbols/origin.h"

#define DELETED " (deleted)"

enum { MOST_PATHS = 1024 };

static void free_file(void *data)
{
    struct target_file *file = data;
    elf_file_free(file->elf);
    g_free(file->path);
    g_clear_pointer(&file->root, root_free);
    g_free(file);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* viewer reaches the file by `access_path`, and the target by `path`. */
static void add_file(GPtrArray *files, const char *access_path, const char *path, const char *root,
                     bool is_used)
{
    struct stat status;
    if (stat(access_path, &status) != 0)
        return;
    for (size_t i = 0; i < files->len; i++) {
        struct target_file *file = files->pdata[i];
        if (is_same_file(&file->elf->status, &status)) {
            file->is_used |= is_used;
            return;
        }
    }
    struct target_file file = {.elf = elf_file_new(file_open_regular(access_path)),
                               .is_used = is_used};
    if (!file.elf)
        return;
    file.path = g_strdup(path);
    file.root = root ? root_new(root, file.elf->status.st_uid) : NULL;
    g_ptr_array_add(files, g_memdup2(&file, sizeof file));
}

/* Adds the file that a path leads to now, with links followed as they are inside `root`. */
static void add_within(GPtrArray *files, const char *root, const char *path)
{
    int folder = open(root, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    g_autofree char *access_path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *real = g_file_read_link(access_path, NULL);
    if (real)
        add_file(files, access_path, real, root, false);
    close(fd);
    close(folder);
}

static void add_own(GPtrArray *files, const char *path, bool is_used)
{
    g_autofree char *real = realpath(path, NULL);
    if (real)
        add_file(files, real, real, NULL, is_used);
}

/* "libc" is libc.so.6 and libc-2.31.so, and "python3" is python3.11. */
static bool is_called(const char *path, const char *name)
{
    const char *last = strrchr(path, '/');
    if (!last || !g_str_has_prefix(last + 1, name))
        return false;
    const char *rest = last + 1 + strlen(name);
    return !*rest || *rest == '.' || (*rest == '-' && g_ascii_isdigit(rest[1]));
}

/* Whether `name` means the file that the target knows as `path`. `files` are those that it is
 * known to mean. */
static bool name_matches(const char *name, const char *path, const char *access_path,
                         const GPtrArray *files)
{
    if (!name)
        return true;
    if (!strchr(name, '/'))
        return is_called(path, name);
    if (g_str_equal(name, path))
        return true;
    struct stat status;
    bool exists = stat(access_path, &status) == 0;
    for (size_t i = 0; exists && i < files->len; i++) {
        const struct target_file *file = files->pdata[i];
        if (g_str_equal(file->path, path) || is_same_file(&file->elf->status, &status))
            return true;
    }
    return false;
}

static void add_mapped(GPtrArray *files, int32_t pid, const char *name)
{
    g_autofree char *proc = process_ref_directory(&(struct process_ref){.pid = pid});
    if (!proc)
        return;
    g_autofree char *root = g_strconcat(proc, "/root", NULL);
    if (name && strchr(name, '/'))
        add_within(files, root, name);
    g_autoptr(GByteArray) batch = g_byte_array_new();
    mappings_scan(batch, (struct record){.pid = pid});
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size) {
        const struct map_record *map = (const void *)batch_at(batch, at);
        g_autofree char *path = g_strdup(map->path);
        if (g_str_has_suffix(path, DELETED))
            path[strlen(path) - strlen(DELETED)] = '\0';
        g_autofree char *access_path = g_strdup_printf("%s/map_files/%" PRIx64 "-%" PRIx64, proc,
                                                       map->start, map->start + map->length);
        if (!map->inode || !name_matches(name, path, access_path, files))
            continue;
        add_file(files, access_path, path, root, true);
        add_within(files, root, path);
    }
}

static void add_needed(GPtrArray *files, const char *command, const char *name)
{
    g_autofree char *program = g_find_program_in_path(command);
    g_autoptr(GPtrArray) paths = libraries_of(program ?: command);
    for (size_t i = 0; i < paths->len; i++) {
        g_autofree char *real = realpath(paths->pdata[i], NULL);
        if (real && (name_matches(name, paths->pdata[i], real, files) ||
                     name_matches(name, real, real, files)))
            add_own(files, real, true);
    }
}

static void add_installed(GPtrArray *files, const char *name)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    char *program = g_find_program_in_path(name);
    if (program)
        g_ptr_array_add(paths, program);
    libraries_installed(name, paths);
    for (size_t i = 0; i < paths->len; i++)
        add_own(files, paths->pdata[i], false);
}

GPtrArray *target_files_find(const struct event_specs *specs, const char *name)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(free_file);
    bool is_path = name && strchr(name, '/');
    g_autofree char *wanted = is_path ? g_canonicalize_filename(name, NULL) : g_strdup(name);
    if (is_path)
        add_own(files, name, false);
    if (specs->command) {
        add_needed(files, specs->command, wanted);
    } else {
        g_autoptr(GArray) pids = specs->pids ? g_array_ref(specs->pids) : proc_processes();
        for (size_t i = 0; i < pids->len; i++)
            add_mapped(files, ids_at(pids, i), wanted);
    }
    /* Any program may start on the system. */
    if (name && !is_path && (!files->len || (!specs->command && !specs->pids)))
        add_installed(files, name);
    return files;
}

void target_files_remember(struct event_specs *specs, const char *name, const GPtrArray *files)
{
    g_ptr_array_add(specs->probed_names, g_strdup(name));
    for (size_t i = 0; i < files->len; i++)
        g_hash_table_add(specs->probed_paths,
                         g_strdup(((const struct target_file *)files->pdata[i])->path));
}

bool target_files_missed(struct event_specs *specs, const char *path)
{
    for (size_t i = 0; i < specs->probed_names->len; i++)
        if (is_called(path, specs->probed_names->pdata[i]))
            return g_hash_table_size(specs->probed_paths) < MOST_PATHS &&
                   g_hash_table_add(specs->probed_paths, g_strdup(path));
    return false;
}
