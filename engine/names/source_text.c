#include "engine/names/source_text.h"

#include <unistd.h>

#include "symbols/source_file.h"

enum { MOST_LINES = 200000, LONGEST_LINE = 400 };

/* The file's lines, of which there are none if it is not to be had. */
static const GPtrArray *find_lines(struct source_files *files, const char *path,
                                   const char *directory)
{
    if (directory && !g_path_is_absolute(path)) {
        g_autofree char *whole = g_build_filename(directory, path, NULL);
        const GPtrArray *lines = source_files_lines(files, whole);
        if (lines->len)
            return lines;
    }
    return source_files_lines(files, path);
}

static void read_as(struct code *code, const char *path, const char *top,
                    const struct source_owner *owner, const char *older)
{
    g_autoptr(Root) root = root_new(top, owner->user);
    struct source_files *files = source_files_new(root, owner->user, owner->started);
    const GPtrArray *lines = find_lines(files, path, owner->directory);
    for (size_t i = 0; i < MIN(lines->len, MOST_LINES); i++)
        g_ptr_array_add(code->source, text_format("%.*s", LONGEST_LINE, (char *)lines->pdata[i]));
    if (!lines->len)
        code->caveat =
            text_format("The source is not here, or %s may read it: %s",
                        owner->user == ANY_USER ? "not everybody" : "only another user", path);
    else if (owner->started && source_files_are_newer(files))
        code->caveat =
            text_format("The source is newer than the %s, so its lines may have moved.", older);
    source_files_free(files);
}

void source_text_read(struct code *code, const struct module *module,
                      const struct sample_origin *origin)
{
    code->source = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    g_autofree char *local = g_filename_from_uri(module->origin.path, NULL, NULL);
    const char *path = local ?: module->origin.path;
    g_autofree char *process =
        origin->process_ref.pid ? process_ref_directory(&origin->process_ref) : NULL;
    struct source_owner owner = {0};
    if (*path == '[' || *path == '<') {
        code->caveat = text_format("There is no source: %s is not a file.", path);
    } else if (process && source_owner_find(&owner, &origin->process_ref)) {
        g_autofree char *top = g_build_filename(process, "root", NULL);
        read_as(code, path, top, &owner, "process");
        source_owner_clear(&owner);
    } else if (module->owner.shares_root) {
        read_as(code, path, "/", &module->owner, "process");
    } else if (module->owner.directory) {
        code->caveat =
            text_format("The source is in the container of a process that has ended: %s", path);
    } else {
        /* Anybody may have written a saved profile, so root lends it none of its rights. */
        owner =
            (struct source_owner){.user = geteuid() ?: ANY_USER, .started = origin->profile_start};
        read_as(code, path, "/", &owner, "profile");
    }
}
