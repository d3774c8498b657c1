#include "symbols/source_file.h"

#include <unistd.h>

enum { MAX_SOURCE = 32 << 20, MAX_INDENT = 32 };

struct source_files {
    const struct root *root;
    uid_t reader;
    time_t built;
    GHashTable *lines; /* by path; an array of strings, empty when the file is not to be had */
    bool are_newer;
};

struct source_files *source_files_new(const struct root *root, uid_t reader, time_t built)
{
    struct source_files *files = g_new(struct source_files, 1);
    *files =
        (struct source_files){root, reader, built,
                              .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                             (GDestroyNotify)g_ptr_array_unref)};
    return files;
}

void source_files_free(struct source_files *files)
{
    g_hash_table_unref(files->lines);
    g_free(files);
}

char *source_place_path(const struct source_place *place)
{
    if (!place->directory || g_path_is_absolute(place->file))
        return g_strdup(place->file);
    return g_build_filename(place->directory, place->file, NULL);
}

/* A tab that indents is four spaces, and any other is one. */
static char *without_tabs(const char *line)
{
    size_t tabs = strspn(line, "\t");
    g_autofree char *indent = g_strnfill(4 * MIN(tabs, MAX_INDENT), ' ');
    return g_strchomp(g_strdelimit(g_strconcat(indent, line + tabs, NULL), "\t", ' '));
}

static GPtrArray *read_lines(struct source_files *files, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    int fd = root_open_as(files->root, files->reader, path);
    if (fd < 0)
        return lines;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size <= MAX_SOURCE) {
        char *text = g_malloc0((size_t)status.st_size + 1);
        for (char *rest = read(fd, text, (size_t)status.st_size) > 0 ? text : NULL; rest;)
            g_ptr_array_add(lines, without_tabs(strsep(&rest, "\n")));
        files->are_newer |= status.st_mtime > files->built;
        g_free(text);
    }
    close(fd);
    return lines;
}

const GPtrArray *source_files_lines(struct source_files *files, const char *path)
{
    GPtrArray *lines = g_hash_table_lookup(files->lines, path);
    if (!lines)
        g_hash_table_insert(files->lines, g_strdup(path), lines = read_lines(files, path));
    return lines;
}

const char *source_files_line(struct source_files *files, const struct source_place *place)
{
    g_autofree char *path = source_place_path(place);
    const GPtrArray *lines = source_files_lines(files, path);
    if (place->line <= 0 || (size_t)place->line > lines->len)
        return NULL;
    const char *line = lines->pdata[place->line - 1];
    return line + strspn(line, " ");
}

bool source_files_are_newer(const struct source_files *files)
{
    return files->are_newer;
}
