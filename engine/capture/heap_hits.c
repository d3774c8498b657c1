#include "engine/capture/heap_hits.h"

#include <string.h>

#include "engine/model/held.h"
#include "symbols/sites.h"

/* An allocator's quick path takes next to no time, so the time to its return is the probe's. */
static void time_trap(struct heap_hits *hits, const struct heap_call *call,
                      const struct record *head)
{
    uint64_t *asked_at = &hits->asked_at[(uint32_t)head->tid % HIT_BUCKETS];
    if (call->step == HEAP_RETURNED && *asked_at)
        hits->trap *= (double)(head->time - *asked_at) > hits->trap ? 1.001 : 0.997;
    hits->trap = MAX(hits->trap, 1);
    *asked_at = call->step == HEAP_ASKED && !call->is_stepped ? head->time : 0;
}

bool heap_hits_admit(struct heap_hits *hits, const struct sample_record *sample)
{
    const struct heap_call *call = (const void *)(sample + 1);
    if (sample->raw_size < sizeof *call)
        return false;
    uint64_t chores[CHORES] = {0};
    overhead_count_heap_call(chores, sample);
    double time = overhead_of_chores(chores, &hits->units);
    if (sample->head.type == RECORD_BRIEF) {
        hits->trap = hits->trap > 0 ? hits->trap : time;
        time_trap(hits, call, &sample->head);
        time = MAX(time, hits->trap);
    }
    hits->by_thread[(uint32_t)sample->head.tid % HIT_BUCKETS] += time;
    hits->by_cpu[sample->head.cpu % HIT_BUCKETS] += time;
    return site_condition_holds(call->condition, call->flags);
}

uint64_t heap_hits_take(struct heap_hits *hits, uint64_t span)
{
    double most = hits->has_overflowed ? (double)span : 0;
    for (size_t i = 0; i < HIT_BUCKETS; i++)
        most = MAX(most, MAX(hits->by_thread[i], hits->by_cpu[i]));
    memset(hits->by_thread, 0, sizeof hits->by_thread);
    memset(hits->by_cpu, 0, sizeof hits->by_cpu);
    hits->has_overflowed = false;
    return MIN((uint64_t)most, span);
}
