#include "engine/query/snapshot.h"

#include "engine/query/annotation.h"
#include "engine/query/archive.h"
#include "engine/store/digest.h"
#include "engine/query/events.h"
#include "engine/query/rows.h"

static void (*const builders[])(struct snapshot *, const struct selection *) = {
    [SHAPE_ROWS] = rows_build,       [SHAPE_TREE] = rows_build,       [SHAPE_EVENTS] = events_build,
    [SHAPE_ARCHIVE] = archive_build, [SHAPE_CODE] = annotation_build,
};

static void sum_slices(struct snapshot *snapshot, const struct selection *selection)
{
    uint64_t recent_ticks = 0;
    for (const struct slice *slice = selection->end; slice-- > selection->first;) {
        for (size_t i = 0; i < TALLIES; i++)
            snapshot->tallies[i] += slice->tallies[i];
        loads_add(&snapshot->loads, &snapshot->load_count, slice->loads, slice->load_count);
        /* Enough clock ticks for a meter that does not jitter. */
        if (slice->load_count && recent_ticks < 40) {
            loads_add(&snapshot->last_loads, &snapshot->last_load_count, slice->loads,
                      slice->load_count);
            recent_ticks += load_total(&slice->loads[slice->load_count - 1]);
        }
    }
}

static void copy_timeline(struct snapshot *snapshot, const struct store *store)
{
    snapshot->moment_count = store->slices->len;
    snapshot->moments = g_new(struct moment, snapshot->moment_count);
    for (size_t i = 0; i < snapshot->moment_count; i++) {
        const struct slice *slice = store_slice(store, i);
        snapshot->moments[i] =
            (struct moment){slice->start, slice->end, slice->tallies[TALLY_ACTIVITY]};
    }
}

static void read_stall_shares(struct snapshot *snapshot, GHashTable *cgroups)
{
    int key = query_key_index(&snapshot->query, &keys[KEY_CGROUP]);
    if (key < 0 || !cgroups || snapshot->query.shape != SHAPE_ROWS ||
        snapshot->to + 2 * SECOND < snapshot->now)
        return;
    snapshot->stall_shares = g_new(struct stall_shares, snapshot->row_count);
    for (size_t row = 0; row < snapshot->row_count; row++)
        snapshot->stall_shares[row] =
            cgroups_stall_shares(cgroups, snapshot_values(snapshot, row)[key].text->chars);
}

struct snapshot *snapshot_take(struct profile *profile, const struct query *query,
                               uint64_t refreshed)
{
    struct selection selection =
        selection_make(profile, query, query->end ? query->end : refreshed);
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
    digests_prepare(&selection);
    sum_slices(snapshot, &selection);
    copy_timeline(snapshot, &profile->store);
    notes_add_all(snapshot->notes, profile->notes);
    struct circumstances circumstances = circumstances_of(profile->source, query->may_download);
    notes_add_tallies(snapshot->notes, snapshot->tallies, &circumstances);
    builders[query->shape](snapshot, &selection);

    read_stall_shares(snapshot, profile->cgroups);
    if (profile->slowdown > 1)
        notes_add_slowdown(snapshot->notes, profile->slowdown);
    loader_add_notes(&profile->loader, snapshot->notes);
    if (profile->baseline)
        loader_request(&profile->baseline->loader, true);
    loader_request(&profile->loader, true); /* for the lines that the query found missing */
    snapshot->names_pending = profile_is_naming(profile);
    snapshot->downloads_pending = downloads_are_busy(profile->loader.downloads);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    values_hold(snapshot->values, snapshot->row_count * snapshot->query.key_count, -1);
    code_unref(snapshot->code);
    archive_free(snapshot->archive);
    g_free(snapshot->calls);
    g_free(snapshot->stall_shares);
    g_free(snapshot->latencies);
    g_free(snapshot->times);
    g_free(snapshot->values);
    g_free(snapshot->measures);
    g_free(snapshot->rows);
    g_free(snapshot->totals);
    g_free(snapshot->moments);
    g_free(snapshot->loads);
    g_free(snapshot->last_loads);
    g_array_unref(snapshot->notes);
    g_free(snapshot);
}
