#include "engine/store/profile.h"

static void clear_logged_sample(void *sample)
{
    text_unref(((struct logged_sample *)sample)->fields);
}

GArray *sample_log_new(void)
{
    GArray *log = g_array_new(FALSE, FALSE, sizeof(struct logged_sample));
    g_array_set_clear_func(log, clear_logged_sample);
    return log;
}

void profile_init(struct profile *profile, const struct source *source, uint64_t slice,
                  size_t budget)
{
    *profile = (struct profile){
        .source = source,
        .cadence = {.start = source->start, .slice = slice},
        .budget = budget,
        .events = source_has_occurrences(source) ? g_new0(struct event_ring, 1) : NULL,
        .notes = notes_new(),
        .slowdown = 1,
        .busy = g_new0(struct busy_time, 1),
    };
    store_init(&profile->store);
    tasks_init(&profile->tasks);
    profile->tasks.are_recorded = source->is_recorded;
    profile->tasks.host = source->host && *source->host ? text_new(source->host) : NULL;
    profile->hosts = source->hosts ? host_states_new(source->hosts) : NULL;
    modules_init(&profile->modules);
    stacks_init(&profile->stacks, &profile->modules);
    details_init(&profile->details, source);
}

/* System calls are shown by their number, so that is kept from the first that is added. */
static void track_added_syscalls(struct details *details, const GPtrArray *fields, size_t known)
{
    for (size_t i = known; i < fields->len && details->tracked_count < MAX_TRACKED_FIELDS; i++) {
        const struct field *field = fields->pdata[i];
        if (!field->is_syscall)
            continue;
        details->tracked[details->tracked_count++] = details->tracked[details->lasting_count];
        details->tracked[details->lasting_count++] = field;
    }
}

void profile_follow_source(struct profile *profile)
{
    const struct source *next = profile->source->next;
    assert(next && next->event_count >= profile->source->event_count);
    if (next->fields && profile->source->fields)
        track_added_syscalls(&profile->details, next->fields, profile->source->fields->len);
    profile->source = profile->details.source = next;
    if (!profile->events && source_has_occurrences(next))
        profile->events = g_new0(struct event_ring, 1);
}

void profile_destroy(struct profile *profile)
{
    g_clear_pointer(&profile->log, g_array_unref);
    g_free(profile->events);
    g_free(profile->busy);
    details_destroy(&profile->details);
    stacks_destroy(&profile->stacks);
    table_destroy(&profile->modules.table);
    text_unref(profile->tasks.host);
    g_clear_pointer(&profile->hosts, g_array_unref);
    tasks_destroy(&profile->tasks);
    store_destroy(&profile->store);
    g_array_unref(profile->notes);
}
