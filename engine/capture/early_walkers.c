#include "engine/capture/early_walkers.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/capture/walkers.h"

enum { MOST_PROGRAMS = 16, LONGEST_SHEBANG = 256 };

static bool load_for_program(const struct capture_request *request, const char *path)
{
    if (!path)
        return false;
    g_autofree char *name = g_path_get_basename(path);
    const struct walker *walker = request->walker_for(name);
    return walker && walkers_load(request->walkers, walker, &(struct error){0});
}

/* Any word of the script's first line may be the one, as in "#!/usr/bin/env python3". */
static bool load_for_script(const struct capture_request *request, const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char line[LONGEST_SHEBANG + 1] = "";
    bool is_script = read(fd, line, LONGEST_SHEBANG) > 0 && g_str_has_prefix(line, "#!");
    close(fd);
    if (!is_script)
        return false;
    line[strcspn(line, "\n")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(line + strlen("#!"), " \t", 0);
    for (char **word = words; *word; word++)
        if (load_for_program(request, *word))
            return true;
    return false;
}

bool early_walkers_load(const struct capture_request *request, const struct target *target)
{
    if (!request->walker_for || target->kind == TARGET_SYSTEM || target->kind == TARGET_GROUP)
        return false;
    if (target->kind == TARGET_COMMAND)
        return load_for_program(request, request->target.command_name) ||
               load_for_script(request, request->target.command_name);
    bool has_any = false;
    for (size_t i = 0; i < MIN(target->ids->len, MOST_PROGRAMS); i++) {
        int32_t id = g_array_index(target->ids, int32_t, i);
        g_autofree char *link = g_strdup_printf("/proc/%d/exe", id);
        g_autofree char *path = g_file_read_link(link, NULL);
        has_any |= load_for_program(request, path);
    }
    return has_any;
}
