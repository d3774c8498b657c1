#include "engine/ingest/tracker.h"

#include "engine/ingest/trace.h"

/* Each is a NAME_tracker. Their events come in this order. The last that is not auxiliary is shown
 * first. */
#define TRACKERS(EACH)                                                                             \
    EACH(approximate)                                                                              \
    EACH(latency) EACH(syscalls) EACH(off_cpu) EACH(wakeups) EACH(memory) EACH(allocations)

#define DECLARE(name) extern const struct tracker_type name##_tracker;
#define LIST(name) &name##_tracker,
TRACKERS(DECLARE)
static const struct tracker_type *const types[] = {TRACKERS(LIST)};

static_assert(G_N_ELEMENTS(types) <= MAX_TRACKERS, "a run has room for all trackers");
static_assert(RECORD_END < 64, "each type of record has a bit");

#define FOR_EACH_TRACKER(tracker, trackers)                                                        \
    for (struct tracker * (tracker) = (trackers)->each;                                            \
         (tracker) < (trackers)->each + (trackers)->count; (tracker)++)

/* One of a topic is named like that topic's other events. */
static struct event_kind *add_kind(struct kinds *kinds, const char *plain_name, uint16_t topic)
{
    static const struct perf_event_attr none = {.type = PERF_TYPE_MAX, .sample_period = 1};
    const struct event_kind first = *kinds_at(kinds, topic);
    g_autofree char *name = g_strconcat(plain_name, topic ? strrchr(first.name, '@') : NULL, NULL);
    struct event_kind *kind = kinds_add(kinds, name, &none, NULL);
    kind->topic = topic;
    kind->has_own_stacks = first.has_own_stacks;
    kind->is_derived = true;
    return kind;
}

void tracker_add_figures(struct kinds *kinds, unsigned topic)
{
    if (kinds->events->len + 2 > MAX_EVENTS)
        return;
    for (size_t event = topic; event < kinds->events->len; event++)
        if (kind_is_figure(kinds_at(kinds, event)) && kinds_at(kinds, event)->topic == topic)
            return;
    struct event_kind *bytes = add_kind(kinds, "bytes", (uint16_t)topic);
    bytes->role = ROLE_BYTES;
    bytes->has_bytes = bytes->has_amounts = true;
    add_kind(kinds, "errors", (uint16_t)topic)->role = ROLE_ERRORS;
}

/* Unless the topic has it already. */
static void add_derived_kind(const struct tracker_type *type, struct kinds *kinds, uint16_t topic)
{
    if (kinds->events->len >= MAX_EVENTS)
        return;
    for (size_t event = 0; event < kinds->events->len; event++)
        if (kinds_at(kinds, event)->tracker == type && kinds_at(kinds, event)->topic == topic)
            return;
    struct event_kind *kind = add_kind(kinds, type->name, topic);
    kind->tracker = type;
    kind->detail = type->detail;
    kind->weighs_time = type->weighs_time;
    kind->frequency = type->frequency;
    kind->is_clock = kind->tracks_time = type->frequency != 0;
}

int tracker_take_over(const struct tracker_type *type, struct kinds *kinds, enum holding holds)
{
    int taken = -1;
    for (size_t event = 0; event < kinds->events->len; event++) {
        struct event_kind *kind = kinds_at(kinds, event);
        if (kind->holds == holds && !kind->tracker) {
            kind->tracker = type;
            taken = (int)event;
        }
    }
    return taken;
}

void tracker_declare(const struct tracker_type *type, struct kinds *kinds)
{
    if (!kinds->events->len || kinds->events->len >= MAX_EVENTS)
        return;
    uint16_t topic = kinds_at(kinds, kinds->events->len - 1)->topic;
    if (topic && type->declare_topic && type->declare_topic(kinds, topic))
        add_derived_kind(type, kinds, topic);
    if (type->declare(kinds))
        add_derived_kind(type, kinds, 0);
}

void trackers_declare(struct kinds *kinds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        tracker_declare(types[i], kinds);
}

void trackers_init(struct trackers *trackers, struct ingest *ingest)
{
    *trackers = (struct trackers){0};
    trackers_start_new(trackers, ingest);
}

/* The one tracker of its type, which is started for `event` if there is none yet. */
static struct tracker *tracker_for(struct trackers *trackers, struct ingest *ingest, unsigned event)
{
    const struct tracker_type *type = ingest->profile.source->events[event].tracker;
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type == type)
            return tracker;
    assert(trackers->count < MAX_TRACKERS && type->forget);
    trackers->each[trackers->count] = (struct tracker){.type = type,
                                                       .ingest = ingest,
                                                       .event = event,
                                                       .events = g_new0(uint16_t, MAX_EVENTS),
                                                       .index = (unsigned)trackers->count,
                                                       .state = g_malloc0(type->state_size)};
    trackers->records |= type->records;
    return &trackers->each[trackers->count++];
}

void trackers_start_new(struct trackers *trackers, struct ingest *ingest)
{
    const struct source *source = ingest->profile.source;
    for (size_t event = trackers->known_events; event < source->event_count; event++) {
        const struct event_kind *kind = &source->events[event];
        if (kind->tracker)
            tracker_for(trackers, ingest, (unsigned)event)->events[kind->topic] = (uint16_t)event;
    }
    trackers->known_events = source->event_count;
}

void trackers_destroy(struct trackers *trackers)
{
    FOR_EACH_TRACKER (tracker, trackers) {
        if (tracker->type->destroy)
            tracker->type->destroy(tracker);
        g_free(tracker->state);
        g_free(tracker->events);
    }
}

void **tracker_slot(const struct tracker *tracker, struct thread *thread)
{
    if (!thread->tracked)
        thread->tracked = g_ptr_array_new_with_free_func(g_free);
    if (tracker->index >= thread->tracked->len)
        g_ptr_array_set_size(thread->tracked, (int)tracker->index + 1);
    return &thread->tracked->pdata[tracker->index];
}

struct cell tracker_cell(const struct tracker *tracker, struct thread *thread,
                         struct derived_sample sample)
{
    struct profile *profile = &tracker->ingest->profile;
    if (!sample.stack.frame)
        sample.stack = trace_intern_label(profile, LABEL_NO_STACK);
    identities_follow(&tracker->ingest->identities, thread->process, tracker->ingest->slice_end);
    uint32_t task = tasks_task_of(&profile->tasks, thread);
    return cell_make(task, sample.cpu, tracker->event, sample.stack, sample.detail);
}

void tracker_count(const struct tracker *tracker, struct thread *thread,
                   struct derived_sample sample)
{
    cells_add(&tracker->ingest->profile.store.cells, tracker_cell(tracker, thread, sample), 1,
              sample.weight);
}

void tracker_count_figures(const struct tracker *tracker, struct cell cell, uint64_t count,
                           uint64_t bytes, uint64_t errors)
{
    struct profile *profile = &tracker->ingest->profile;
    const struct source *source = profile->source;
    unsigned topic = source->events[cell.event].topic;
    for (size_t event = topic; event < source->event_count; event++) {
        if (source->events[event].role != ROLE_BYTES || source->events[event].topic != topic)
            continue;
        cell.event = event & LOW_BITS(CELL_EVENT_BITS);
        if (bytes)
            cells_add(&profile->store.cells, cell, count, bytes);
        cell.event++;
        if (errors)
            cells_add(&profile->store.cells, cell, errors, errors);
        return;
    }
}

void trackers_hear_record(struct trackers *trackers, const struct record *record)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->records & RECORD_BIT(record->type))
            tracker->type->hear(tracker, record);
}

void trackers_hear_sample(struct trackers *trackers, struct thread *thread,
                          const struct sample_record *sample, struct cell cell)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->hear_sample)
            tracker->type->hear_sample(tracker, thread, sample, cell);
}

void trackers_hear_timing(struct trackers *trackers, struct thread *thread,
                          const struct timing *timing)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->hear_timing)
            tracker->type->hear_timing(tracker, thread, timing);
}

void trackers_end_thread(struct trackers *trackers, struct thread *thread, uint64_t time)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->end_thread)
            tracker->type->end_thread(tracker, thread, time);
}

void trackers_end_run(struct trackers *trackers, uint64_t time)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->end_run)
            tracker->type->end_run(tracker, time);
}

void trackers_end_slice(struct trackers *trackers, uint64_t time)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->end_slice)
            tracker->type->end_slice(tracker, time);
}

void trackers_forget(struct trackers *trackers, uint64_t time)
{
    FOR_EACH_TRACKER (tracker, trackers)
        tracker->type->forget(tracker, time);
}

void trackers_visit_cells(struct trackers *trackers, cell_visitor *visit, void *context)
{
    FOR_EACH_TRACKER (tracker, trackers)
        if (tracker->type->visit_cells)
            tracker->type->visit_cells(tracker, visit, context);
}
