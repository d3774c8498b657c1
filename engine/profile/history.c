#include "engine/profile/history.h"

#include <malloc.h>
#include <math.h>

#include "engine/profile/thinning.h"

#define RECENT_PAST (60 * SECOND)
#define HEAP_TRIM_INTERVAL (30 * SECOND)

/* How many slices there may be beyond the recent ones. */
enum {
    WITHOUT_HISTORY = 12,
    WHEN_FULL = 96,
    AT_MOST = 1024,
    MOST_RECENT = 4096,
    FEWEST_CELLS = 64
};

/* How much is lost by a merge: its length for its age. Keeping that even makes slices grow
 * geometrically into the past, and each cell takes part in few merges. */
static double cost_of_merge(const struct store *store, size_t index,
                            const struct retention *retention, uint64_t recent)
{
    const struct slice *first = store_slice(store, index), *second = first + 1;
    for (size_t i = 0; i < PINS; i++)
        if (first->end == retention->pinned[i])
            return INFINITY;
    uint64_t now = store->open.start;
    double cost = (double)(second->end - first->start) / (double)(now - first->start);
    return now - first->end <= recent ? 1 + cost : cost;
}

static size_t count_old(const struct store *store, uint64_t recent)
{
    size_t count = store->slices->len;
    while (count && store->open.start - store_slice(store, count - 1)->start <= recent)
        count--;
    return count;
}

static void merge_down_to(struct store *store, const struct retention *retention, uint64_t recent,
                          size_t most_old)
{
    while (count_old(store, recent) > most_old || store->slices->len > most_old + MOST_RECENT) {
        size_t cheapest = 0;
        double least = INFINITY;
        for (size_t i = 0; i + 1 < store->slices->len; i++) {
            double cost = cost_of_merge(store, i, retention, recent);
            if (cost < least) {
                least = cost;
                cheapest = i;
            }
        }
        store_merge(store, cheapest);
    }
}

/* Stacks, frames and tasks are there because cells refer to them, so they count too. */
static size_t room_for_cells(const struct profile *profile)
{
    size_t budget = profile->retention.budget;
    return budget - MIN(profile->swept_bytes, budget * 3 / 4);
}

/*
 * Half of the memory is shared evenly among all slices. The youngest keep their detail in the rest.
 */
void history_trim(struct profile *profile)
{
    struct store *store = &profile->store;
    const struct retention *retention = &profile->retention;
    size_t room = room_for_cells(profile);
    uint64_t recent = room ? MAX(retention->recent, RECENT_PAST) : retention->recent;
    merge_down_to(store, retention, recent,
                  !room                 ? WITHOUT_HISTORY
                  : store->bytes > room ? WHEN_FULL
                                        : AT_MOST);
    size_t share = MAX(room / 2 / sizeof(struct cell) / store->slices->len, FEWEST_CELLS);
    for (size_t i = 0; room && store->bytes > room && i + 1 < store->slices->len; i++)
        if (store_slice(store, i)->cell_count > share + share / 4)
            thin_slice(profile, i, share);
    /* Slices that shrink leave holes in the heap, in time as large as the history itself. */
    if (room && store->bytes > room / 2 && store->open.start >= profile->next_heap_trim) {
        profile->next_heap_trim = store->open.start + HEAP_TRIM_INTERVAL;
        malloc_trim(0);
    }
}
