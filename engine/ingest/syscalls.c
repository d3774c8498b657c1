/*
 * Counts the kernel's sums of system calls as the entries, the exits and the latencies that a
 * record of each call would have given, and with objects, errors and bytes.
 */
#include "engine/ingest/sample.h"
#include "engine/ingest/trace.h"

enum { CALL, OBJECT, ERROR, CALL_FIELDS };

static const char *const field_names[CALL_FIELDS] = {"id", "object", "error"};

struct syscalls_state {
    const struct field *fields[CALL_FIELDS]; /* found at the first sum; each may be NULL */
};

static bool is_timed_entry(const struct event_kind *kind)
{
    return kind->is_derived && kind->role == ROLE_ENTRY &&
           g_str_has_prefix(kind->name, "raw_syscalls:sys_enter");
}

/* The fields of the tracepoint itself have no values here. */
static void give_fields(struct kinds *kinds, size_t event)
{
    for (size_t i = 0; i < kinds->fields->len; i++)
        ((struct field *)kinds->fields->pdata[i])->places[event] = (struct field_place){0};
    for (size_t i = 0; i < CALL_FIELDS; i++)
        kinds_derive_field(kinds, event, field_names[i], i != CALL);
}

extern const struct tracker_type syscalls_tracker;

/* The source has the entry and the exit, one after the other, and `latency` has been added. */
static bool declare_topic(struct kinds *kinds, unsigned topic)
{
    size_t entry = topic;
    while (entry < kinds->events->len &&
           (kinds_at(kinds, entry)->topic != topic || !is_timed_entry(kinds_at(kinds, entry))))
        entry++;
    if (entry == kinds->events->len || kinds_at(kinds, entry)->tracker)
        return false;
    kinds_at(kinds, entry)->tracker = &syscalls_tracker;
    tracker_add_figures(kinds, topic);
    for (size_t event = entry; event < kinds->events->len; event++) {
        const struct event_kind *kind = kinds_at(kinds, event);
        if (event <= entry + 1 || kind->detail == DETAIL_LATENCY || kind_is_figure(kind))
            give_fields(kinds, event);
    }
    return false;
}

static bool declare(struct kinds *kinds)
{
    return declare_topic(kinds, 0);
}

static void find_fields(struct syscalls_state *state, const struct source *source, unsigned entry)
{
    for (size_t i = 0; i < source->fields->len; i++) {
        const struct field *field = source->fields->pdata[i];
        for (size_t j = 0; j < CALL_FIELDS && field->places[entry].is_derived; j++)
            if (g_str_has_suffix(field->name, field_names[j]))
                state->fields[j] = field;
    }
}

/* From 512 on they are the kernel's own: a signal has interrupted the call. */
static uint64_t error_value(struct details *details, int error)
{
    enum { FIRST_RESTART = 512 };
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                           "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    const char *name = error ? strerrorname_np(error) : "-";
    if (error >= FIRST_RESTART && error < FIRST_RESTART + (int)G_N_ELEMENTS(restarts))
        name = restarts[error - FIRST_RESTART];
    g_autofree char *number = name ? NULL : g_strdup_printf("errno %d", error);
    return details_keep_text(details, name ?: number);
}

static bool is_kept(const struct profile *profile, const struct field *field)
{
    bool is_asked_for = !profile->ignored.fields;
    for (size_t i = 0; i < profile->details.tracked_count; i++)
        is_asked_for |= profile->details.tracked[i] == field;
    return is_asked_for;
}

static uint32_t detail_of(const struct tracker *tracker, const struct timing_key *key)
{
    struct profile *profile = &tracker->ingest->profile;
    struct details *details = &profile->details;
    const struct field *const *fields = ((const struct syscalls_state *)tracker->state)->fields;
    struct detail detail = {0};
    for (size_t i = 0; i < CALL_FIELDS; i++)
        detail.fields[i] = fields[i] && is_kept(profile, fields[i]) ? fields[i]->number : 0;
    if (detail.fields[CALL])
        detail.values[CALL] = syscall_value((uint64_t)key->syscall, key->flags & TIMING_32_BIT);
    if (detail.fields[ERROR])
        detail.values[ERROR] = error_value(details, key->error);
    if (detail.fields[OBJECT])
        detail.values[OBJECT] = objects_value(&tracker->ingest->objects, key->object);
    /* Objects can be endless. The room that is left is for the calls' names and errors. */
    if (detail.fields[OBJECT] && key->object && details_run_low(details) &&
        !table_find(&details->table, &detail, sizeof detail))
        detail.values[OBJECT] = details_keep_text(details, details->other->chars);
    return details_add(details, &detail);
}

static void count_latency(struct profile *profile, struct cell cell, const struct timing_sum *sum)
{
    const struct source *source = profile->source;
    for (size_t event = cell.event; event < source->event_count; event++) {
        if (source->events[event].detail == DETAIL_LATENCY) {
            cell.event = event & LOW_BITS(CELL_EVENT_BITS);
            cells_add(&profile->store.cells, cell_with_latency(cell, sum->longest), sum->count,
                      sum->time);
            return;
        }
    }
}

static void count_occurrences(struct profile *profile, struct cell cell, uint64_t count,
                              bool has_stack)
{
    const struct event_kind *events = profile->source->events;
    cells_add(&profile->store.cells, cell, count, count);
    if (events[cell.event].topic)
        return;
    uint64_t *tallies = profile->store.open.tallies;
    tallies[has_stack ? TALLY_STACKS : TALLY_FLAT] += count;
    tallies[TALLY_ACTIVITY] += events->tracks_time ? 0 : count;
}

static void hear_timing(struct tracker *tracker, struct thread *thread, const struct timing *timing)
{
    struct ingest *ingest = tracker->ingest;
    struct profile *profile = &ingest->profile;
    struct syscalls_state *state = tracker->state;
    const struct timing_sum *sum = timing->sum;
    unsigned entry = tracker->events[timing->topic];
    if (sum->key.timed != TIMED_SYSCALL || timing->message != MESSAGE_SUMS ||
        timing->time < profile->cadence.start ||
        profile->source->events[entry].tracker != tracker->type ||
        profile->source->events[entry].topic != timing->topic)
        return;
    if (!state->fields[CALL])
        find_fields(state, profile->source, entry);
    bool has_stack = timing->stack.frame != 0;
    struct callchain stack = has_stack && !profile->ignored.code
                                 ? timing->stack
                                 : trace_intern_label(profile, LABEL_NO_STACK);
    struct cell cell = cell_make(sample_task(ingest, thread, timing->time),
                                 profile->ignored.cpus ? 0 : sum->key.cpu, entry, stack,
                                 detail_of(tracker, &sum->key));
    if (!(sum->key.flags & TIMING_RETURN_ONLY))
        count_occurrences(profile, cell, sum->count, has_stack);
    if (sum->key.flags & TIMING_ENTRY_ONLY)
        return;
    cell.event++;
    count_occurrences(profile, cell, sum->count, has_stack);
    if (!(sum->key.flags & TIMING_UNTIMED))
        count_latency(profile, cell, sum);
    tracker_count_figures(tracker, cell, sum->count, sum->bytes, sum->key.error ? sum->count : 0);
}

/* The kernel pairs entries with exits, so nothing here reaches across a gap. */
static void forget(struct tracker *tracker G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}

const struct tracker_type syscalls_tracker = {
    .state_size = sizeof(struct syscalls_state),
    .declare = declare,
    .declare_topic = declare_topic,
    .hear_timing = hear_timing,
    .forget = forget,
};
