#include "engine/query/percentiles.h"

#include "engine/store/cell_detail.h"

/* The first three members are the key. */
struct bucket {
    uint64_t row;
    uint32_t number;
    uint32_t task; /* where the bucket is that of ongoing waits, of which each thread has one */
    uint64_t count, sum, peak;
    uint64_t typical;
};

enum { BUCKET_KEY_SIZE = offsetof(struct bucket, count) };

void latencies_init(struct latencies *latencies)
{
    table_init(&latencies->buckets, BUCKET_KEY_SIZE, sizeof(struct bucket));
}

void latencies_add(struct latencies *latencies, size_t row, const struct cell *cell)
{
    const struct bucket key = {
        .row = row, .number = cell_bucket(cell), .task = cell_is_ongoing(cell) ? cell->task : 0};
    struct bucket *bucket = table_entry(&latencies->buckets, &key, BUCKET_KEY_SIZE);
    bucket->count += cell_samples(cell);
    bucket->sum += cell->weight;
    bucket->peak = MAX(bucket->peak, cell_peak(cell));
}

/*
 * The mean stands for a bucket. But a range of time can have only part of a wait, and then perhaps
 * not its sample. It counts all the same, with its whole length.
 */
static void find_typical(struct bucket *bucket)
{
    bucket->count = MAX(bucket->count, 1);
    uint64_t mean = bucket->sum / bucket->count;
    bool is_partial = bucket->peak && (latency_bucket(mean) != bucket->number ||
                                       (bucket->count == 1 && mean < bucket->peak));
    bucket->typical = is_partial ? bucket->peak : mean;
}

static int by_row_and_length(const void *first, const void *second)
{
    const struct bucket *a = first, *b = second;
    return COMPARE(a->row, b->row) ?: COMPARE(a->typical, b->typical);
}

/* A percentile is what is typical of the bucket that it falls in. */
static void summarise(struct latency *latency, const struct bucket *first, const struct bucket *end)
{
    uint64_t all = 0, seen = 0;
    for (const struct bucket *bucket = first; bucket < end; bucket++)
        all += bucket->count;
    for (const struct bucket *bucket = first; bucket < end; bucket++) {
        if (seen * 2 < all)
            latency->p50 = bucket->typical;
        if (seen * 100 < all * 99)
            latency->p99 = bucket->typical;
        seen += bucket->count;
        latency->max = MAX(latency->max, MAX(bucket->peak, bucket->typical));
        size_t bin = 0;
        while (bin + 1 < LATENCY_BINS && bucket->typical >= latency_bin_end(bin))
            bin++;
        latency->bins[bin] += bucket->count;
    }
}

struct latency *latencies_finish(struct latencies *latencies, size_t rows, bool are_wanted)
{
    struct bucket *first = table_at(&latencies->buckets, 1),
                  *end = first + latencies->buckets.count;
    for (struct bucket *bucket = first; bucket < end; bucket++)
        find_typical(bucket);
    qsort(first, latencies->buckets.count, sizeof *first, by_row_and_length);
    struct latency *figures = are_wanted ? g_new0(struct latency, rows + 1) : NULL;
    for (struct bucket *next = first; figures && first < end; first = next) {
        while (next < end && next->row == first->row)
            next++;
        summarise(&figures[first->row], first, next);
    }
    table_destroy(&latencies->buckets);
    return figures;
}
