#include "engine/query/answer.h"

#include "engine/query/annotation.h"
#include "engine/query/archive.h"
#include "engine/query/breakdown.h"
#include "engine/query/events.h"
#include "engine/query/rows.h"
#include "engine/query/subtotals.h"
#include "engine/query/waits.h"

static void (*const builders[])(struct snapshot *, const struct selection *) = {
    [SHAPE_ROWS] = rows_build,       [SHAPE_TREE] = rows_build,
    [SHAPE_EVENTS] = events_build,   [SHAPE_ARCHIVE] = archive_build,
    [SHAPE_CODE] = annotation_build, [SHAPE_BREAKDOWN] = breakdown_build,
};

static void sum_slices(struct snapshot *snapshot, const struct selection *selection)
{
    bool is_present = !snapshot->query.end && !snapshot->ending;
    uint64_t recent_ticks = 0;
    for (const struct slice *slice = selection->end; slice-- > selection->first;) {
        for (size_t i = 0; i < TALLIES; i++)
            snapshot->tallies[i] += slice->tallies[i];
        overhead_add(&snapshot->overhead, slice->overhead);
        if (!is_present || !snapshot->recent_overhead.out_of || slice->end + SECOND > snapshot->to)
            overhead_add(&snapshot->recent_overhead, slice->overhead);
        loads_add(&snapshot->loads, &snapshot->load_count, slice->loads, slice->load_count);
        /* The present needs enough clock ticks for a meter that does not jitter. */
        if (slice->load_count && (recent_ticks < 40 || !is_present)) {
            loads_add(&snapshot->last_loads, &snapshot->last_load_count, slice->loads,
                      slice->load_count);
            recent_ticks += load_total(&slice->loads[slice->load_count - 1]);
            struct machine_state state = slice->machine;
            machine_state_add(&state, &snapshot->machine);
            snapshot->machine = state;
        }
    }
}

static void copy_timeline(struct snapshot *snapshot, const struct store *store)
{
    snapshot->timeline_count = store->slices->len;
    snapshot->timeline = g_new(struct timeline_slice, snapshot->timeline_count);
    for (size_t i = 0; i < snapshot->timeline_count; i++) {
        const struct slice *slice = store_slice(store, i);
        snapshot->timeline[i] = (struct timeline_slice){
            .start = slice->start, .end = slice->end, .activity = slice->tallies[TALLY_ACTIVITY]};
    }
}

/* An answer about one host's present has that machine's figures. */
static void add_hosts(struct snapshot *snapshot, const struct profile *profile)
{
    snapshot->hosts = host_states_copy(profile->hosts);
    host_states_add_notes(profile->hosts, snapshot->notes);
    const struct host_state *host = host_states_find(profile->hosts, query_host(&snapshot->query));
    if (!host || host->trouble || snapshot->query.end)
        return;
    snapshot->machine = host->machine;
    loads_add(&snapshot->last_loads, &snapshot->last_load_count, (const void *)host->loads->data,
              host->loads->len);
}

static struct selection select_slices(const struct query *query, const struct query_input *input,
                                      struct query_wants *wants)
{
    struct selection selection =
        selection_make(input->profile, query, query->end ?: input->refreshed);
    struct ignored ignored = query_ignores(query);
    /* A sliding window goes over each slice many times. */
    bool slides = !query->end && query->span < FOREVER;
    bool has_rows = query->shape == SHAPE_ROWS || query->shape == SHAPE_TREE;
    bool merges_tasks = ignored.cpus && ignored.tasks && !query->by_thread && !query->by_process;
    selection.uses_digests = slides && has_rows && merges_tasks && !query->marks_idle;
    selection.input = input;
    selection.wants = wants ? &wants->of_profile : NULL;
    selection.baseline_wants = wants ? &wants->of_baseline : NULL;
    return selection;
}

bool query_wants_digests(const struct query *query, const struct query_input *input, size_t *first,
                         size_t *end)
{
    struct selection selection = select_slices(query, input, NULL);
    const struct slice *oldest = store_slice(&input->profile->store, 0);
    *first = (size_t)(selection.first - oldest);
    *end = (size_t)(selection.end - oldest);
    return selection.uses_digests;
}

static struct snapshot *answer_one_level(const struct query *query, const struct query_input *input,
                                         struct query_wants *wants)
{
    const struct profile *profile = input->profile;
    struct query settled = *query;
    size_t usual_event = profile->better_event ?: profile->source->default_event;
    if (query->lets_event_change)
        settled.event = query->is_native ? 0 : usual_event;
    query = &settled;
    struct selection selection = select_slices(query, input, wants);
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){
        .query = *query,
        .source = profile->source,
        .from = selection.from,
        .to = selection.to,
        .now = profile_now(profile),
        .ending = profile->ending,
        .notes = notes_new(),
        .cost = profile->cost,
        .totals = g_new0(struct measure, profile->source->event_count),
    };
    /* Questions that have been asked must not make the rows of the run's own events dearer. */
    while (!query_has_event(query, profile->source->events, snapshot_measured_events(snapshot) - 1))
        snapshot->unmeasured_events++;
    sum_slices(snapshot, &selection);
    /* The tallies of stacks are of the run's own events. */
    if (query->event < profile->source->event_count &&
        profile->source->events[query->event].has_own_stacks)
        snapshot->tallies[TALLY_STACKS]++;
    copy_timeline(snapshot, &profile->store);
    notes_add_all(snapshot->notes, profile->notes);
    add_hosts(snapshot, profile);
    struct remedy_context context = remedy_context_of(profile->source, query->may_download);
    notes_add_tallies(snapshot->notes, snapshot->tallies, &context);
    waits_open(&selection);
    builders[query->shape](snapshot, &selection);
    waits_close(&selection);
    if (profile->slowdown > 1)
        notes_add_slowdown(snapshot->notes, profile->slowdown);
    return snapshot;
}

struct snapshot *query_answer(const struct query *query, const struct query_input *input,
                              struct query_wants *wants)
{
    struct snapshot *snapshot = answer_one_level(query, input, wants);
    struct query outer;
    for (struct snapshot *level = snapshot; subtotals_query(level, &outer);
         level = level->subtotals->groups)
        subtotals_attach(level, answer_one_level(&outer, input, wants));
    return snapshot;
}
