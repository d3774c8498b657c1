#include "tui/machine_info.h"

#include <fnmatch.h>
#include <stdio.h>

#include "engine/capture/abilities.h"
#include "engine/events/catalogue.h"
#include "engine/events/usdt.h"

static void print_matching(const GPtrArray *names, const char *pattern)
{
    for (size_t i = 0; i < names->len; i++) {
        if (strcasestr(names->pdata[i], pattern) ||
            fnmatch(pattern, names->pdata[i], FNM_CASEFOLD) == 0) {
            g_autoptr(Text) clean = text_new(names->pdata[i]);
            puts(clean->chars);
        }
    }
}

/* What follows "usdt:" if the pattern names a file, or else NULL. */
static const char *place_in(const char *pattern)
{
    if (!g_str_has_prefix(pattern, "usdt:"))
        return NULL;
    const char *place = pattern + strlen("usdt:");
    size_t length = strcspn(place, ":");
    return length && strcspn(place, ":*?[") == length ? place : NULL;
}

static bool names_processes(const struct target_request *request)
{
    return request->pids || request->tids || request->user || request->cgroup;
}

/* NULL if the request cannot be met. */
static GArray *find_processes(const struct target_request *request, struct error *error)
{
    struct target target;
    g_autoptr(GByteArray) notes = g_byte_array_new();
    GArray *pids =
        target_resolve(&target, request, notes, error) ? target_find_processes(&target) : NULL;
    target_destroy(&target);
    return pids;
}

static bool list_static_probes(const struct options *options, struct error *error)
{
    const char *command = options->command ? options->command[0] : NULL;
    g_autofree char *program = command ? g_find_program_in_path(command) : NULL;
    if (command && !program)
        return error_set(error, "there is no program '%s'", command);
    GArray *pids = NULL;
    if (names_processes(&options->capture.target)) {
        pids = find_processes(&options->capture.target, error);
        if (!pids)
            return false;
    }
    struct event_specs specs;
    specs_init(&specs, pids, pids ? NULL : command);
    const char *place = place_in(options->list);
    g_autoptr(GPtrArray) names = usdt_list(&specs, place, error);
    specs_destroy(&specs);
    if (!names)
        return false;
    print_matching(names, place ? "" : options->list);
    if (!names->len)
        fputs("viewer: no static probes were found; uprobe:FILE:FUNCTION needs none\n", stderr);
    return true;
}

bool list_events(const struct options *options, struct error *error)
{
    const struct target_request *target = &options->capture.target;
    if (options->command || names_processes(target) || place_in(options->list))
        return list_static_probes(options, error);
    struct error problem;
    g_autoptr(GPtrArray) names = catalogue_list(&problem);
    print_matching(names, options->list);
    if (*problem.message)
        fprintf(stderr, "viewer: %s; %s\n", problem.message, problem.remedy);
    return true;
}

bool list_abilities(struct error *error)
{
    struct ability abilities[ABILITIES];
    abilities_try(abilities);
    for (const struct ability *ability = abilities; ability < abilities + ABILITIES; ability++) {
        if (ability->works) {
            printf("%-18s yes\n", ability->name);
            continue;
        }
        printf("%-18s no   %s\n", ability->name, ability->obstacle.message);
        if (*ability->obstacle.remedy)
            printf("%24s%s\n", "", ability->obstacle.remedy);
    }
    *error = abilities->obstacle;
    return abilities->works;
}
