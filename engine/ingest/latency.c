#include "engine/ingest/latency.h"

/* A float's bits are a logarithm already: four buckets to each doubling, from one nanosecond. */
struct cell cell_with_latency(struct cell cell, uint64_t span)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)MAX(span, 1)}, sizeof bits);
    cell.detail = (detail_id(cell.detail) | MIN((bits >> 21) - (127 << 2), 255) << DETAIL_BITS) &
                  LOW_BITS(CELL_DETAIL_BITS);
    cell.count = cell_count_of(0, bits >> 7);
    return cell;
}

static void count_latency(struct profile *profile, struct cell entry, uint64_t span)
{
    entry.event = profile->latency_event & LOW_BITS(CELL_EVENT_BITS);
    cells_add(&profile->store.cells, cell_with_latency(entry, span), 1, span);
}

static void follow_call(struct profile *profile, const struct event_kind *kind,
                        const struct sample_record *sample, struct cell cell)
{
    struct call_key key =
        call_key_of(sample, kind->role == ROLE_ENTRY ? sample->event : kind->entry);
    if (kind->role == ROLE_ENTRY) {
        struct timed_call *call = open_calls_add(&profile->timed_calls, key, sizeof *call);
        call->entry = (struct open_entry){cell, sample->head.time};
        return;
    }
    const struct timed_call *call = open_calls_find(&profile->timed_calls, key);
    /* Two probes on one instruction come in either order, so those are not paired. */
    if (probe_hit_of(sample)->kind == HIT_INSTANT_EXIT)
        count_latency(profile, cell, 0);
    else if (call)
        count_latency(profile, call->entry.cell, clock_span(call->entry.time, sample->head.time));
    open_calls_remove(&profile->timed_calls, key);
}

void latency_follow(struct profile *profile, struct thread *thread,
                  const struct sample_record *sample, struct cell cell)
{
    const struct event_kind *kind = &profile->source->events[sample->event];
    if (kind->has_hits && probe_hit_of(sample)) {
        follow_call(profile, kind, sample, cell);
        return;
    }
    if (!thread->entries)
        thread->entries = g_array_new(FALSE, FALSE, sizeof(struct open_entry));
    GArray *entries = thread->entries;
    size_t open = entries->len, event = kind->role == ROLE_ENTRY ? sample->event : kind->entry;
    while (open && g_array_index(entries, struct open_entry, open - 1).cell.event != event)
        open--;
    if (kind->role == ROLE_EXIT && open) {
        const struct open_entry *entry = &g_array_index(entries, struct open_entry, open - 1);
        count_latency(profile, entry->cell, clock_span(entry->time, sample->head.time));
    }
    /* Functions recurse. A tracepoint that is entered again never had its exit. */
    if (open && (kind->role == ROLE_EXIT || (kind->format && !kind->is_probe)))
        g_array_remove_index(entries, (unsigned)open - 1);
    if (kind->role == ROLE_ENTRY) {
        if (entries->len == MAX_OPEN_ENTRIES)
            g_array_remove_index(entries, 0);
        g_array_append_vals(entries, &(struct open_entry){cell, sample->head.time}, 1);
    }
}

void latency_forget(struct profile *profile)
{
    open_calls_clear(&profile->timed_calls);
    FOR_EACH_THREAD (thread, &profile->tasks)
        g_clear_pointer(&thread->entries, g_array_unref);
}
