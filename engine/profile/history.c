#include "engine/profile/history.h"

#include <math.h>

enum { FEWEST_SLICES = 16, MOST_OLD_SLICES = 1024 };

/* How much is lost by a merge: its length for its age. Keeping that even makes slices grow
 * geometrically into the past, and each cell takes part in few merges. */
static double cost_of_merge(const struct store *store, size_t index,
                            const struct retention *retention)
{
    const struct slice *first = store_slice(store, index), *second = first + 1;
    if (first->end == retention->pinned[0] || first->end == retention->pinned[1])
        return INFINITY;
    uint64_t now = store->open.start;
    double cost = (double)(second->end - first->start) / (double)(now - first->start);
    return now - first->end <= retention->recent ? 1 + cost : cost;
}

static size_t count_old(const struct store *store, uint64_t recent)
{
    size_t count = store->slices->len;
    while (count && store->open.start - store_slice(store, count - 1)->start <= recent)
        count--;
    return count;
}

void history_trim(struct store *store, const struct retention *retention)
{
    while (store->slices->len > FEWEST_SLICES &&
           (store->bytes > retention->budget ||
            count_old(store, retention->recent) > MOST_OLD_SLICES)) {
        size_t cheapest = 0;
        double least = INFINITY;
        for (size_t i = 0; i + 1 < store->slices->len; i++) {
            double cost = cost_of_merge(store, i, retention);
            if (cost < least) {
                least = cost;
                cheapest = i;
            }
        }
        store_merge(store, cheapest);
    }
}
