#include "engine/capture/addition.h"

#include <assert.h>

#include "engine/events/block.h"
#include "engine/events/syntax.h"
#include "engine/host/proc.h"

struct addition *addition_new(const struct target *target, const struct event_addition *wanted,
                              const struct timing_limits *limits, struct error *error)
{
    struct addition *addition = g_new0(struct addition, 1);
    addition->pid = wanted->pid;
    assert(wanted->topic || (!wanted->has_stacks && !wanted->has_switches));
    assert(wanted->pid || !wanted->has_switches);
    addition->topic = g_strdup(wanted->topic);
    addition->identity = wanted->topic ? g_strjoin("@", wanted->events, wanted->topic, NULL) : NULL;
    addition->has_stacks = wanted->has_stacks;
    addition->has_switches = wanted->has_switches;
    GArray *pids = NULL;
    if (wanted->pid)
        pids = g_array_append_val(ids_new(), wanted->pid);
    else if (target->kind != TARGET_SYSTEM)
        pids = target_find_processes(target);
    specs_init(&addition->specs, pids, NULL);
    addition->notes = g_byte_array_new();
    if (!syntax_parse(&addition->specs, wanted->events, wanted->filter, error)) {
        addition_free(addition);
        return NULL;
    }
    const struct timer_request timed = {
        .times_waits = wanted->has_switches,
        .times_syscalls = wanted->topic && g_str_equal(wanted->events, SYSCALL_EVENTS),
        .calls = wanted->calls,
        .only_pid = wanted->pid,
    };
    /* Only a timer can choose among calls, whatever option would want a record of each. */
    bool chooses = timed.calls != CALLS_ALL;
    addition->timer = timing_choose(timed, chooses ? &(struct timing_limits){0} : limits, target,
                                    &addition->specs, addition->notes);
    if (chooses && !addition->timer) {
        error_set(error, "it needs BPF, and viewer --check says what that lacks here");
        addition_free(addition);
        return NULL;
    }
    block_complete_specs(&addition->specs, 0);
    return addition;
}

void addition_free(struct addition *addition)
{
    specs_destroy(&addition->specs);
    timer_free(addition->timer);
    g_byte_array_unref(addition->notes);
    g_free(addition->topic);
    g_free(addition->identity);
    g_free(addition);
}

static bool is_name_taken(const struct kinds *kinds, const char *name)
{
    for (size_t i = 0; i < kinds->events->len; i++)
        if (g_str_equal(kinds_at(kinds, i)->name, name))
            return true;
    return false;
}

char *addition_name_event(const struct kinds *kinds, const struct addition *addition,
                          const char *event)
{
    g_autofree char *plain = NULL;
    if (addition->topic)
        plain = g_strdup_printf("%s@%s", event, addition->topic);
    else if (addition->pid)
        plain = g_strdup_printf("%s@%d", event, addition->pid);
    else
        plain = g_strdup(event);
    char *name = g_strdup(plain);
    for (unsigned serial = 2; is_name_taken(kinds, name); serial++) {
        g_free(name);
        name = g_strdup_printf("%s#%u", plain, serial);
    }
    return name;
}
