#include "tui/table/bytes.h"

#include "tui/table/quantities.h"

static bool moves_bytes(const char *event)
{
    static const char *const calls[] = {
        "read",      "write",      "pread64",         "pwrite64", "readv",  "writev",
        "preadv",    "pwritev",    "preadv2",         "pwritev2", "sendto", "recvfrom",
        "sendmsg",   "recvmsg",    "sendfile64",      "splice",   "tee",    "vmsplice",
        "getrandom", "getdents64", "copy_file_range", NULL};
    static const char *const prefixes[] = {"syscalls:sys_enter_", "syscalls:sys_exit_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(event, prefixes[i])) {
            const char *rest = event + strlen(prefixes[i]);
            g_autofree char *call = g_strndup(rest, strcspn(rest, "@#:/"));
            return g_strv_contains(calls, call);
        }
    }
    return false;
}

static bool is_bytes_in(const struct field *field, const struct event_kind *kind)
{
    static const char *const sizes[] = {"size", "len", "length", "data_len", NULL};
    if (field->is_text)
        return false;
    if (strstr(field->name, "bytes") || g_strv_contains(sizes, field->name))
        return true;
    return (g_str_equal(field->name, "ret") || g_str_equal(field->name, "count")) &&
           moves_bytes(kind->name);
}

bool field_is_bytes(const struct field *field, const struct source *source)
{
    bool is_in_any = false;
    for (size_t event = 0; field && event < source->event_count; event++) {
        if (!field->places[event].size || source->events[event].is_derived)
            continue;
        if (!is_bytes_in(field, &source->events[event]))
            return false;
        is_in_any = true;
    }
    return is_in_any;
}

bool event_weighs_bytes(const struct event_kind *kind)
{
    return kind->has_bytes || (kind->weight && is_bytes_in(kind->weight, kind));
}

char *describe_held(const struct snapshot *snapshot, size_t event)
{
    const struct measure *all = &snapshot->totals[event];
    GString *text = g_string_new(show_bytes((double)all->weight).chars);
    if (snapshot->source->events[event].holds == HOLDS_BLOCKS) {
        g_string_append_printf(text, " in %s blocks not freed",
                               show_scaled((double)all->samples).chars);
        return g_string_free(text, FALSE);
    }
    const char *separator = ": ";
    g_string_append(text, " more resident");
    for (enum page_kind kind = 0; kind < PAGE_KINDS; kind++) {
        if (!snapshot->page_bytes[kind])
            continue;
        g_string_append_printf(text, "%s%s %s", separator,
                               show_bytes((double)snapshot->page_bytes[kind]).chars,
                               page_kind_name(kind));
        separator = ", ";
    }
    return g_string_free(text, FALSE);
}
