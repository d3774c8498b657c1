#include "symbols/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/debug_file.h"
#include "symbols/lazy_library.h"

static _Thread_local struct download *current;

bool debuginfod_has_servers(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* libdebuginfod has no call that only looks, and loading it would slow every start. */
char *debuginfod_cached_path(const struct build_id *id)
{
    g_autofree char *hex = build_id_hex(id);
    const char *chosen = g_getenv("DEBUGINFOD_CACHE_PATH"), *caches = g_getenv("XDG_CACHE_HOME");
    const char *home = g_getenv("HOME") ?: "/";
    if (chosen)
        return g_build_filename(chosen, hex, "debuginfo", NULL);
    g_autofree char *old = g_build_filename(home, ".debuginfod_client_cache", NULL);
    if (g_file_test(old, G_FILE_TEST_EXISTS))
        return g_build_filename(old, hex, "debuginfo", NULL);
    if (caches)
        return g_build_filename(caches, "debuginfod_client", hex, "debuginfo", NULL);
    return g_build_filename(home, ".cache/debuginfod_client", hex, "debuginfo", NULL);
}

/* Having a callback also stops the library from writing progress over the screen. */
static int note_progress(debuginfod_client *client G_GNUC_UNUSED, long done, long total)
{
    atomic_store(&current->done, done);
    atomic_store(&current->total, MAX(total, 0));
    return atomic_load(&current->cancelled);
}

static struct elf_file *fetch(void *library, debuginfod_client *client, const struct build_id *id,
                              GPtrArray *paths)
{
    char *path = NULL;
    int fd = LIBRARY_CALL(library, debuginfod_find_debuginfo)(client, id->bytes, id->size, &path);
    if (fd >= 0)
        g_ptr_array_add(paths, g_strdup(path));
    free(path);
    return elf_file_new(fd);
}

char **debuginfod_fetch(const struct build_id *id, struct download *download)
{
    void *library = LIBRARY_OPEN(DEBUGINFOD_SONAME);
    debuginfod_client *client = library ? LIBRARY_CALL(library, debuginfod_begin)() : NULL;
    if (!client)
        return NULL;
    current = download;
    LIBRARY_CALL(library, debuginfod_set_progressfn)(client, note_progress);
    LIBRARY_CALL(library, debuginfod_set_verbose_fd)(client, -1);
    GPtrArray *paths = g_ptr_array_new();
    g_autoptr(ElfFile) debug =
        atomic_load(&download->cancelled) ? NULL : fetch(library, client, id, paths);
    struct build_id shared_id;
    g_autofree char *shared = debug ? debug_file_shared_link(debug, &shared_id) : NULL;
    if (shared && shared_id.size)
        elf_file_free(fetch(library, client, &shared_id, paths));
    LIBRARY_CALL(library, debuginfod_end)(client);
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(paths, FALSE);
}
