#include "symbols/source_file.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_SOURCE = 32 << 20 };

struct source_files {
    char *root;
    struct stat binary;
    GHashTable *lines; /* by path; an array of strings, empty when the file is not to be had */
    bool are_newer;
};

struct source_files *source_files_new(const char *root, const struct stat *binary)
{
    struct source_files *files = g_new(struct source_files, 1);
    *files =
        (struct source_files){g_strdup(root), *binary,
                              .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                             (GDestroyNotify)g_ptr_array_unref)};
    return files;
}

void source_files_free(struct source_files *files)
{
    g_hash_table_unref(files->lines);
    g_free(files->root);
    g_free(files);
}

char *source_place_path(const struct source_place *place)
{
    if (!place->directory || g_path_is_absolute(place->file))
        return g_strdup(place->file);
    return g_build_filename(place->directory, place->file, NULL);
}

/* Another user's binary must not make root print that user a secret, by naming it as a source. */
static bool may_show(const struct source_files *files, int fd, const struct stat *status)
{
    struct statfs system;
    if (fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC)
        return false;
    return status->st_mode & S_IROTH || status->st_uid == files->binary.st_uid ||
           files->binary.st_uid == 0;
}

static GPtrArray *read_lines(struct source_files *files, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *inside =
        files->root && *path == '/' ? g_strconcat(files->root, path, NULL) : NULL;
    int fd = inside ? file_open_regular(inside) : -1;
    if (fd < 0 && (fd = file_open_regular(path)) < 0)
        return lines;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size <= MAX_SOURCE && may_show(files, fd, &status)) {
        char *text = g_malloc0((size_t)status.st_size + 1);
        for (char *rest = read(fd, text, (size_t)status.st_size) > 0 ? text : NULL; rest;)
            g_ptr_array_add(lines,
                            g_strstrip(g_strdelimit(g_strdup(strsep(&rest, "\n")), "\t", ' ')));
        files->are_newer |= status.st_mtime > files->binary.st_mtime;
        g_free(text);
    }
    close(fd);
    return lines;
}

const char *source_files_line(struct source_files *files, const struct source_place *place)
{
    g_autofree char *path = source_place_path(place);
    GPtrArray *lines = g_hash_table_lookup(files->lines, path);
    if (!lines)
        g_hash_table_insert(files->lines, g_strdup(path), lines = read_lines(files, path));
    return place->line > 0 && (size_t)place->line <= lines->len ? lines->pdata[place->line - 1]
                                                                : NULL;
}

bool source_files_are_newer(const struct source_files *files)
{
    return files->are_newer;
}
