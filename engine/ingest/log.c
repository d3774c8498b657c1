#include "engine/ingest/log.h"

#include "engine/store/footprint.h"

#define SMALLEST_PART ((size_t)2 << 20)
#define LARGEST_PART ((size_t)16 << 20)

/* Parts are large, since some names only come late, as a runtime's when it exits. */
static size_t part_size(const struct profile *profile)
{
    return CLAMP(footprint_limit(profile) / 4, SMALLEST_PART, LARGEST_PART);
}

static size_t log_bytes(const struct profile *profile)
{
    if (!profile->log || !profile->log->len)
        return 0;
    size_t before = profile->store.history.tables_before_log;
    return profile->log->len * sizeof(struct logged_sample) +
           profile->store.cells.table.count * BYTES_PER_OPEN_CELL +
           MAX(footprint_of_tables(profile), before) - before;
}

bool log_has_part(const struct profile *profile)
{
    return profile->log && log_bytes(profile) >= part_size(profile);
}

bool log_is_full(const struct profile *profile)
{
    return profile->log && log_bytes(profile) >= MAX(footprint_limit(profile) / 2, SMALLEST_PART);
}

bool log_began_before(const struct profile *profile, uint64_t time)
{
    return profile->log->len && g_array_index(profile->log, struct logged_sample, 0).time < time;
}

void log_prepare_part(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    const struct logged_sample *last =
        &g_array_index(profile->log, struct logged_sample, profile->log->len - 1);
    loader_request(&ingest->loader, true);
    jits_advance(&ingest->jits, &profile->tasks, profile->cadence.start + last->time, false);
    if (!profile->store.slices->len)
        store_seal(&profile->store, 1);
}

void log_clear(struct ingest *ingest)
{
    struct profile *profile = &ingest->profile;
    g_array_set_size(profile->log, 0);
    /* Whoever reads the log has no use for the same samples as cells. */
    cells_flush(&profile->store.cells);
    table_clear(&profile->store.cells.table);
    if (footprint_of_tables(profile) > part_size(profile))
        history_sweep(ingest);
    profile->store.history.tables_before_log = footprint_of_tables(profile);
}
