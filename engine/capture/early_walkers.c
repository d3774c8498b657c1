#include "engine/capture/early_walkers.h"

#include "engine/capture/walkers.h"

enum { MOST_PROGRAMS = 16 };

static bool load_for_program(const struct capture_request *request, const char *path)
{
    if (!path)
        return false;
    g_autofree char *name = g_path_get_basename(path);
    const struct walker *walker = request->walker_for(name);
    return walker && walkers_load(request->walkers, walker, &(struct error){0});
}

bool early_walkers_load(const struct capture_request *request, const struct target *target)
{
    if (!request->walker_for || target->kind == TARGET_SYSTEM || target->kind == TARGET_GROUP)
        return false;
    if (target->kind == TARGET_COMMAND)
        return load_for_program(request, request->target.command_name);
    bool has_any = false;
    for (size_t i = 0; i < MIN(target->ids->len, MOST_PROGRAMS); i++) {
        int32_t id = g_array_index(target->ids, int32_t, i);
        g_autofree char *link = g_strdup_printf("/proc/%d/exe", id);
        g_autofree char *path = g_file_read_link(link, NULL);
        has_any |= load_for_program(request, path);
    }
    return has_any;
}
