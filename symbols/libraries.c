#include "symbols/libraries.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf_file.h"

#define SYSTEM_FOLDERS "/usr/local/lib,/usr/lib/*-linux-gnu,/usr/lib64,/usr/lib,/lib64,/lib"

enum { MOST_LIBRARIES = 4096 };

struct load {
    GPtrArray *paths;
    GPtrArray *rpaths; /* for each path, the DT_RPATH folders of the files that led to it */
    GHashTable *names; /* that were asked for already */
    unsigned machine;
};

static bool is_called(const char *path, const char *name)
{
    const char *last = strrchr(path, '/') + 1;
    return g_str_has_prefix(last, name) &&
           (!last[strlen(name)] || g_str_has_prefix(last + strlen(name), ".so"));
}

/* Whatever the layout of the loader's cache, it ends with the paths as strings. */
static void add_system_libraries(const char *name, GPtrArray *paths)
{
    g_autofree char *cache = NULL;
    size_t size = 0;
    g_file_get_contents("/etc/ld.so.cache", &cache, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(cache + at) + 1)
        if (cache[at] == '/' && is_called(cache + at, name))
            g_ptr_array_add(paths, g_strdup(cache + at));
    g_autofree char *pattern = g_strdup_printf("{" SYSTEM_FOLDERS "}/%s{.so*,}", name);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
}

void libraries_installed(const char *name, GPtrArray *paths)
{
    g_auto(GStrv) folders = g_strsplit_set(g_getenv("LD_LIBRARY_PATH") ?: "", ":;", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(GDir) entries = g_dir_open(**folder ? *folder : ".", 0, NULL);
        for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
            g_autofree char *path = g_build_filename(**folder ? *folder : ".", entry, NULL);
            if (is_called(path, name))
                g_ptr_array_add(paths, g_steal_pointer(&path));
        }
    }
    add_system_libraries(name, paths);
}

/* The loader passes over a file for another machine. */
static bool try_path(struct load *load, const char *path, const char *rpath)
{
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    if (!file || (load->paths->len && file->header.e_machine != load->machine))
        return false;
    load->machine = file->header.e_machine;
    g_ptr_array_add(load->paths, g_canonicalize_filename(path, NULL));
    g_ptr_array_add(load->rpaths, g_strdup(rpath));
    return true;
}

/* Which of a folder's builds for newer processors is taken depends on the processor: all count. */
static bool try_folders(struct load *load, const char *list, const char *name, const char *rpath)
{
    g_auto(GStrv) folders = g_strsplit_set(list ?: "", ":;", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *levels = g_build_filename(*folder, "glibc-hwcaps", NULL),
                        *path = g_build_filename(*folder, name, NULL);
        g_autoptr(GDir) entries = g_dir_open(levels, 0, NULL);
        for (const char *level; entries && (level = g_dir_read_name(entries));) {
            g_autofree char *build = g_build_filename(levels, level, name, NULL);
            try_path(load, build, rpath);
        }
        if (try_path(load, path, rpath))
            return true;
    }
    return false;
}

static void load_needed(struct load *load, const char *name, const char *rpath, const char *runpath)
{
    if (!*name || load->paths->len >= MOST_LIBRARIES ||
        !g_hash_table_add(load->names, g_strdup(name)))
        return;
    if (strchr(name, '/')) {
        try_path(load, name, rpath);
        return;
    }
    if ((!runpath && try_folders(load, rpath, name, rpath)) ||
        try_folders(load, g_getenv("LD_LIBRARY_PATH"), name, rpath) ||
        try_folders(load, runpath, name, rpath))
        return;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_system_libraries(name, paths);
    for (size_t i = 0; i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], name) && try_path(load, paths->pdata[i], rpath) &&
            !strstr(paths->pdata[i], "/glibc-hwcaps/"))
            return;
}

/* The strings of the dynamic section that have a tag, with $ORIGIN filled in. */
static GPtrArray *dynamic_strings(const struct elf_file *file, uint64_t tag, const char *origin)
{
    GPtrArray *strings = elf_file_dynamic_strings(file, tag, MOST_LIBRARIES);
    for (size_t i = 0; i < strings->len; i++) {
        g_autofree char *written = strings->pdata[i];
        GString *string = g_string_new(written);
        g_string_replace(string, "${ORIGIN}", origin, 0);
        g_string_replace(string, "$ORIGIN", origin, 0);
        strings->pdata[i] = g_string_free(string, FALSE);
    }
    return strings;
}

static void load_needs_of(struct load *load, size_t index)
{
    const char *path = load->paths->pdata[index], *inherited = load->rpaths->pdata[index];
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    if (!file)
        return;
    /* Only the program's own origin is taken after following links. */
    g_autofree char *real = index ? NULL : realpath(path, NULL);
    g_autofree char *origin = g_path_get_dirname(real ?: path);
    g_autoptr(GPtrArray) rpaths = dynamic_strings(file, DT_RPATH, origin);
    g_autoptr(GPtrArray) runpaths = dynamic_strings(file, DT_RUNPATH, origin);
    g_autoptr(GPtrArray) needs = dynamic_strings(file, DT_NEEDED, origin);
    const char *runpath = runpaths->len ? runpaths->pdata[0] : NULL;
    g_autofree char *rpath = rpaths->len && !runpath
                                 ? g_strjoin(":", rpaths->pdata[0], inherited, NULL)
                                 : g_strdup(inherited);
    g_auto(GStrv) preloads = g_strsplit_set(index ? "" : g_getenv("LD_PRELOAD") ?: "", ": ", -1);
    for (char **preload = preloads; *preload; preload++)
        load_needed(load, *preload, rpath, runpath);
    for (size_t i = 0; i < needs->len; i++)
        load_needed(load, needs->pdata[i], rpath, runpath);
}

/* The program on a script's first line, or NULL. */
static char *interpreter_of(const char *script)
{
    char line[256] = "";
    int fd = file_open_regular(script);
    if (fd < 0)
        return NULL;
    bool is_script = read(fd, line, sizeof line - 1) > 0 && g_str_has_prefix(line, "#!");
    close(fd);
    char *rest;
    const char *program = is_script ? strtok_r(line + 2, " \t\n", &rest) : NULL;
    if (program && g_str_has_suffix(program, "/env"))
        program = strtok_r(NULL, " \t\n", &rest);
    return program ? g_find_program_in_path(program) : NULL;
}

GPtrArray *libraries_of(const char *program)
{
    struct load load = {
        .paths = g_ptr_array_new_with_free_func(g_free),
        .rpaths = g_ptr_array_new_with_free_func(g_free),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_autofree char *interpreter = interpreter_of(program);
    try_path(&load, interpreter ?: program, NULL);
    for (size_t i = 0; i < load.paths->len; i++)
        load_needs_of(&load, i);
    g_ptr_array_unref(load.rpaths);
    g_hash_table_unref(load.names);
    return load.paths;
}
