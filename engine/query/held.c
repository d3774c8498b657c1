#include "engine/query/held.h"

static void count_kind(const struct profile *profile, const struct cell *cell,
                       struct snapshot *snapshot)
{
    const struct detail *detail = table_at(&profile->details.table, detail_id(cell->detail));
    const struct text *name =
        g_hash_table_lookup(profile->details.texts, GSIZE_TO_POINTER(detail->values[0]));
    for (enum page_kind kind = 0; name && kind < PAGE_KINDS; kind++)
        if (g_str_equal(name->chars, page_kind_name(kind)))
            snapshot->page_bytes[kind] += cell->weight;
}

/* Bytes are as old as the middle of their slice, however far back the range is. */
void held_count(const struct selection *selection, const struct resolved_cell *resolved,
                struct snapshot *snapshot, size_t row)
{
    const struct cell *cell = resolved->cell;
    const struct slice *slice = resolved->slice;
    uint64_t age = snapshot->now - slice->start - (slice->end - slice->start) / 2;
    snapshot->measures[row * snapshot_measured_events(snapshot) + cell->event].byte_ages +=
        (double)cell->weight * (double)age;
    if (snapshot->source->events[cell->event].holds == HOLDS_PAGES)
        count_kind(selection->profile, cell, snapshot);
}

static void note_pages(struct snapshot *snapshot)
{
    notes_add(snapshot->notes, text_new("first touch"),
              text_new("memory counts for the code that first touched each page, which need not "
                       "be the code that keeps it"),
              snapshot_grows_in_heap(snapshot)
                  ? "most of it is in a malloc heap: --allocations shows who allocated it"
                  : "");
}

static void note_blocks(struct snapshot *snapshot)
{
    const uint64_t *tallies = snapshot->tallies;
    const char *remedy = "--every-call watches them all, and slows the target more";
    double percent = snapshot_watched_percent(snapshot);
    if (tallies[TALLY_HEAP_UNWATCHED])
        notes_add(snapshot->notes, text_new("partly watched"),
                  text_format("allocations were watched for %.1f%% of the time, to spare the "
                              "target; since frees were not always watched either, these are only "
                              "the blocks that were allocated during the latest watch and were "
                              "still held at its end",
                              percent),
                  remedy);
    else if (tallies[TALLY_HEAP_PARTLY_WATCHED])
        notes_add(snapshot->notes, text_new("partly watched"),
                  text_format("allocations were watched for %.1f%% of the time, to spare the "
                              "target, and frees all the time; the whole is larger in proportion",
                              percent),
                  remedy);
    if (tallies[TALLY_HEAP_SAMPLED])
        notes_add(snapshot->notes, text_new("many blocks"),
                  text_new("there are too many blocks to keep each, so the small ones are a "
                           "random sample, and their sums are estimates"),
                  "");
}

void held_add_notes(struct snapshot *snapshot)
{
    const struct source *source = snapshot->source;
    for (size_t event = 0; event < source->event_count; event++) {
        if (!query_has_event(&snapshot->query, source->events, event))
            continue;
        if (source->events[event].holds == HOLDS_PAGES)
            note_pages(snapshot);
        else if (source->events[event].holds == HOLDS_BLOCKS)
            note_blocks(snapshot);
    }
}
