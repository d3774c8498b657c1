#include "engine/ingest/stays.h"

#include "engine/ingest/trace.h"
#include "engine/store/cell_detail.h"
#include "engine/store/stack_view.h"

bool waits_declare(struct kinds *kinds, const struct tracker_type *type, unsigned topic,
                   const char *other)
{
    size_t count = kinds->events->len;
    for (size_t event = 0; event < count; event++)
        if (kinds_at(kinds, event)->tracker == type && kinds_at(kinds, event)->topic == topic)
            return true;
    g_autofree char *other_tid = g_strconcat(other, "_tid", NULL);
    return count < MAX_EVENTS && kinds_derive_field(kinds, count, "reason", true) &&
           kinds_derive_field(kinds, count, "object", true) &&
           kinds_derive_field(kinds, count, other, true) &&
           kinds_derive_field(kinds, count, other_tid, false);
}

static void find_fields(struct wait_namer *namer, const struct tracker *tracker)
{
    static const char *const names[2][WAIT_FIELDS] = {{"reason", "object", "waker", "waker_tid"},
                                                      {"reason", "object", "woken", "woken_tid"}};
    const struct source *source = tracker->ingest->profile.source;
    bool is_wakeups = kind_is_wakeups(&source->events[tracker->event]);
    for (enum wait_field i = 0; i < WAIT_FIELDS; i++)
        namer->fields[i] =
            source_derived_field(source, tracker->event, names[is_wakeups][i])->number;
}

uint32_t wait_fields_add(struct wait_namer *namer, const struct tracker *tracker,
                         const uint64_t values[WAIT_FIELDS])
{
    if (!namer->fields[WAIT_REASON])
        find_fields(namer, tracker);
    struct detail detail = {0};
    memcpy(detail.fields, namer->fields, sizeof namer->fields);
    memcpy(detail.values, values, WAIT_FIELDS * sizeof *values);
    return wait_details_add(&tracker->ingest->profile.details, detail);
}

uint32_t wait_fields_of(struct wait_namer *namer, const struct tracker *tracker,
                        const struct timing *timing, struct cause *cause)
{
    struct objects *objects = &tracker->ingest->objects;
    struct profile *profile = &tracker->ingest->profile;
    const struct timing_key *key = &timing->sum->key;
    const struct object *object = objects_find(objects, key->object);
    *cause = reasons_judge(&namer->reasons, profile->source->machine, key,
                           object ? object->kind : OBJECT_IS_THREAD);
    const struct object *other = objects_find(objects, key->waker);
    bool has_no_waker_yet = timing->message == MESSAGE_ONGOING && key->waker == OBJECT_NONE;
    uint64_t values[WAIT_FIELDS] = {[WAIT_TID] = other ? (uint32_t)other->tid : 0};
    values[WAIT_REASON] = details_keep_text(&profile->details, reason_name(cause->reason));
    values[WAIT_OBJECT] = objects_value(objects, key->object);
    values[WAIT_THREAD] = has_no_waker_yet ? details_keep_text(&profile->details, "[waiting]")
                                           : objects_value(objects, key->waker);
    return wait_fields_add(namer, tracker, values);
}

struct stay *stay_of(const struct tracker *tracker, struct thread *thread)
{
    void **slot = tracker_slot(tracker, thread);
    if (!*slot)
        *slot = g_memdup2(&(struct stay){.since = stays_of(tracker)->since}, sizeof(struct stay));
    return *slot;
}

struct revision *stays_revision(const struct tracker *tracker)
{
    struct stays *stays = stays_of(tracker);
    if (!stays->revision) {
        stays->revision = g_new(struct revision, 1);
        revision_init(stays->revision);
    }
    return stays->revision;
}

struct cell wait_cell(const struct tracker *tracker, struct thread *thread, struct wait wait,
                      uint64_t length, bool is_ongoing)
{
    struct cell cell = tracker_cell(
        tracker, thread,
        (struct derived_sample){.stack = wait.stack, .detail = wait.detail, .cpu = wait.cpu});
    if (cell_state(&cell) == STATE_RUNNING)
        return cell;
    cell = cell_with_latency(cell, length);
    return is_ongoing ? cell_as_ongoing(cell) : cell;
}

/* Whether the thread left while stacks were off. A label has no callers either, but says so. */
static bool is_flat(const struct stacks *stacks, const struct cell *cell)
{
    return stacks_is_flat(stacks, cell->callers) &&
           stacks_frame(stacks, cell->frame)->module != MODULE_NAMED;
}

void wait_count(const struct tracker *tracker, struct cell cell, uint64_t samples, uint64_t time)
{
    struct profile *profile = &tracker->ingest->profile;
    cells_add(&profile->store.cells, cell, samples, time);
    if (cell_state(&cell) == STATE_RUNNING || profile->source->events[tracker->event].topic)
        return;
    enum tally tally = is_flat(&profile->stacks, &cell) ? TALLY_FLAT : TALLY_STACKS;
    profile->store.open.tallies[tally] += MAX(samples, 1);
}

void stay_revise(const struct tracker *tracker, struct thread *thread, bool goes_on)
{
    const struct profile *profile = &tracker->ingest->profile;
    const struct stay *stay = stay_of(tracker, thread);
    if (stay->is_ongoing)
        revision_end_wait(stays_revision(tracker), profile,
                          wait_cell(tracker, thread, stay->wait, stay->length, goes_on),
                          clock_span(stay->length, profile_now(profile)));
}

void stay_count(const struct tracker *tracker, struct thread *thread, uint64_t time, bool goes_on)
{
    struct stay *stay = stay_of(tracker, thread);
    if (!goes_on) {
        stay_revise(tracker, thread, false);
        stay->is_ongoing = false;
    }
    if (!time)
        return;
    wait_count(tracker, wait_cell(tracker, thread, stay->wait, stay->length, goes_on),
               !stay->is_counted, time);
    stay->is_counted = true;
    stay->is_ongoing = goes_on && stay->state != STATE_RUNNING;
}

uint64_t stays_slice_start(const struct tracker *tracker)
{
    const struct profile *profile = &tracker->ingest->profile;
    return profile->cadence.start + profile_now(profile);
}

uint64_t stays_chargeable(const struct tracker *tracker, uint64_t from, uint64_t until)
{
    const struct ingest *ingest = tracker->ingest;
    from = MAX(from, MAX(stays_slice_start(tracker), ingest->gap_until));
    return clock_span(from, MIN(until, ingest->slice_end));
}

void stay_skip(const struct tracker *tracker, struct stay *stay, uint64_t until)
{
    if (stay->has_met_gap)
        stays_of(tracker)->unfollowed += clock_span(MAX(stay->since, stays_slice_start(tracker)),
                                                    MIN(until, tracker->ingest->slice_end));
    stay->since = MAX(stay->since, until);
}
