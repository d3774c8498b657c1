#include "engine/model/waits.h"

#include <assert.h>

const char *reason_name(enum reason reason)
{
    static const char *const names[REASONS] = {
        [REASON_OTHER] = "other",     [REASON_CPU] = "cpu",       [REASON_THROTTLED] = "throttled",
        [REASON_LOCK] = "lock",       [REASON_SLEEP] = "sleep",   [REASON_DISK] = "disk",
        [REASON_NETWORK] = "network", [REASON_PIPE] = "pipe",     [REASON_POLL] = "poll",
        [REASON_CHILD] = "child",     [REASON_MEMORY] = "memory",
    };
    assert(reason < REASONS);
    return names[reason];
}

const struct field *source_derived_field(const struct source *source, size_t event,
                                         const char *name)
{
    static const char prefix[] = "viewer.";
    for (size_t i = 0; source->fields && i < source->fields->len; i++) {
        const struct field *field = source->fields->pdata[i];
        size_t skipped = g_str_has_prefix(field->name, prefix) ? strlen(prefix) : 0;
        if (field->places[event].is_derived && g_str_equal(field->name + skipped, name))
            return field;
    }
    return NULL;
}
