#include "engine/query/percentiles.h"

#include "engine/store/cell_detail.h"

struct bucket {
    uint64_t key; /* the row, then the bucket */
    uint64_t count, sum, peak;
};

void latencies_init(struct latencies *latencies)
{
    table_init(&latencies->buckets, sizeof(uint64_t), sizeof(struct bucket));
}

void latencies_add(struct latencies *latencies, size_t row, const struct cell *cell)
{
    struct bucket *bucket =
        table_entry(&latencies->buckets,
                    &(uint64_t){row << LATENCY_BUCKET_BITS | (uint64_t)cell->detail >> DETAIL_BITS},
                    sizeof(uint64_t));
    bucket->count += cell_samples(cell);
    bucket->sum += cell->weight;
    bucket->peak = MAX(bucket->peak, cell_peak(cell));
}

static int by_key(const void *a, const void *b)
{
    return COMPARE(((const struct bucket *)a)->key, ((const struct bucket *)b)->key);
}

/* A percentile is the mean of the bucket that it falls in. */
static void summarise(struct latency *latency, const struct bucket *first, const struct bucket *end)
{
    uint64_t all = 0, seen = 0;
    for (const struct bucket *bucket = first; bucket < end; bucket++)
        all += bucket->count;
    for (const struct bucket *bucket = first; bucket < end; bucket++) {
        uint64_t mean = bucket->sum / MAX(bucket->count, 1);
        if (seen * 2 < all)
            latency->p50 = mean;
        if (seen * 100 < all * 99)
            latency->p99 = mean;
        seen += bucket->count;
        latency->max = MAX(bucket->peak, mean);
        size_t bin = 0;
        while (bin + 1 < LATENCY_BINS && mean >= latency_bin_end(bin))
            bin++;
        latency->bins[bin] += bucket->count;
    }
}

void latencies_finish(struct latencies *latencies, struct snapshot *snapshot)
{
    struct bucket *first = table_at(&latencies->buckets, 1),
                  *end = first + latencies->buckets.count;
    qsort(first, latencies->buckets.count, sizeof *first, by_key);
    if (source_has_detail(snapshot->source, DETAIL_LATENCY) || latencies->buckets.count)
        snapshot->latencies = g_new0(struct latency, snapshot->row_count);
    for (struct bucket *next = first; first < end; first = next) {
        while (next < end && next->key >> LATENCY_BUCKET_BITS == first->key >> LATENCY_BUCKET_BITS)
            next++;
        summarise(&snapshot->latencies[first->key >> LATENCY_BUCKET_BITS], first, next);
    }
    table_destroy(&latencies->buckets);
}
