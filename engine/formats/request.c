#include "engine/formats/request.h"

#include "engine/base/text.h"

/* A comma between slashes separates the terms of one event. */
static size_t name_length(const char *list)
{
    bool is_in_terms = false;
    size_t length = 0;
    for (; list[length] && (list[length] != ',' || is_in_terms); length++)
        is_in_terms ^= list[length] == '/';
    return length;
}

/* Picks the events whose name is `wanted` between the two patterns. Returns whether any is. */
static bool pick_matching(const char *before, const char *wanted, const char *after,
                          const char *const names[], size_t count, bool picked[])
{
    g_autofree char *pattern = g_strconcat(before, wanted, after, NULL);
    bool any = false;
    for (size_t i = 0; i < count; i++)
        if (g_pattern_match_simple(pattern, names[i]))
            any = picked[i] = true;
    return any;
}

/* cpu_core/cycles/ also fits cpu_core/cycles:pp/, and cycles:u fits cpu_core/cycles/u. */
static bool pick_by_pmu(const char *wanted, const char *const names[], size_t count, bool picked[])
{
    g_autofree char *changed = g_strdup(wanted);
    if (!g_str_has_suffix(wanted, "/"))
        return pick_matching("*/", g_strdelimit(changed, ":", '/'), "", names, count, picked);
    changed[strlen(changed) - 1] = '\0';
    bool any = pick_matching("", changed, "/*", names, count, picked);
    any |= pick_matching("", changed, ":*", names, count, picked);
    any |= pick_matching("", changed, ",*", names, count, picked);
    return any;
}

static bool pick(const char *wanted, const char *const names[], size_t count, bool picked[],
                 struct error *error)
{
    static const char *const surroundings[][2] = {
        {"", ":*"}, {"", "/*"}, {"*/", "/*"}, {"*/", ":*"}, {"*/", ",*"}};
    if (pick_matching("", wanted, "", names, count, picked))
        return true;
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(surroundings); i++)
        any |= pick_matching(surroundings[i][0], wanted, surroundings[i][1], names, count, picked);
    if (any || pick_by_pmu(wanted, names, count, picked))
        return true;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < count && known->len < sizeof error->remedy; i++)
        g_string_append_printf(known, i ? ", %s" : "%s", names[i]);
    g_autoptr(Text) clean = text_new(known->str);
    error_usage(error, "it has no event '%s'", wanted);
    return error_remedy(error, "choose among %s", clean->chars);
}

bool input_pick_events(const struct input_request *request, const char *const names[], size_t count,
                       bool picked[], struct error *error)
{
    for (size_t i = 0; i < count; i++)
        picked[i] = !request->event_list_count;
    for (size_t i = 0; i < request->event_list_count; i++) {
        const char *at = request->event_lists[i];
        do {
            g_autofree char *wanted = g_strndup(at, name_length(at));
            at += strlen(wanted);
            if (!pick(g_strstrip(wanted), names, count, picked, error))
                return false;
        } while (*at++);
    }
    return true;
}
