#include "engine/formats/perf_counts.h"

/* An inherited event has one id, and a count for each thread. */
struct counter {
    uint64_t id, tid;
};

struct reading {
    struct counter counter;
    uint64_t count;
};

void perf_counts_init(struct perf_counts *counts)
{
    *counts = (struct perf_counts){.leader = g_malloc(RECORD_MAX_SIZE)};
    table_init(&counts->previous, sizeof(struct counter), sizeof(struct reading));
}

void perf_counts_destroy(struct perf_counts *counts)
{
    table_destroy(&counts->previous);
    g_free(counts->leader);
}

static void skip_field(struct sample_extras *extras, uint64_t field)
{
    if (extras->layout->read_format & field)
        cursor_u64(&extras->counts);
}

static void skip_times(struct sample_extras *extras)
{
    skip_field(extras, PERF_FORMAT_TOTAL_TIME_ENABLED);
    skip_field(extras, PERF_FORMAT_TOTAL_TIME_RUNNING);
}

bool perf_counts_begin(struct perf_counts *counts, const struct sample_record *sample,
                       const struct sample_extras *extras)
{
    if (!extras->counts.left || !(extras->layout->read_format & PERF_FORMAT_ID))
        return false;
    memcpy(counts->leader, sample, sample->head.size);
    counts->extras = *extras;
    if (extras->layout->read_format & PERF_FORMAT_GROUP) {
        cursor_u64(&counts->extras.counts); /* how many follow */
        skip_times(&counts->extras);
    }
    return true;
}

static struct reading next_reading(struct perf_counts *counts)
{
    struct sample_extras *extras = &counts->extras;
    struct reading reading = {.count = cursor_u64(&extras->counts)};
    if (!(extras->layout->read_format & PERF_FORMAT_GROUP))
        skip_times(extras);
    reading.counter.id = cursor_u64(&extras->counts);
    skip_field(extras, PERF_FORMAT_LOST);
    if (extras->layout->is_inherited)
        reading.counter.tid = (uint32_t)counts->leader->head.tid;
    return reading;
}

/* The leader's raw data would mean nothing as a member's. */
static void copy_without_raw_data(const struct sample_record *leader, struct sample_record *out)
{
    size_t raw_size =
        leader->has_stack ? record_align(leader->raw_size) : leader->head.size - sizeof *leader;
    *out = *leader;
    out->raw_size = 0;
    out->head.size -= (uint32_t)raw_size;
    memcpy(out + 1, (const char *)(leader + 1) + raw_size, out->head.size - sizeof *out);
}

bool perf_counts_next(struct perf_counts *counts, const struct decoder *decoder,
                      struct sample_record *out)
{
    while (counts->extras.counts.left) {
        struct reading now = next_reading(counts);
        const struct layout *layout = decoder_layout_of_id(decoder, now.counter.id);
        if (!layout || layout->event == NO_EVENT)
            continue;
        struct reading *before = table_entry(&counts->previous, &now.counter, sizeof now.counter);
        /* A count that went back is that of a new thread with an old one's id. */
        uint64_t advance = now.count >= before->count ? now.count - before->count : now.count;
        before->count = now.count;
        if (!advance)
            continue;
        if (layout == counts->extras.layout)
            memcpy(out, counts->leader, counts->leader->head.size);
        else
            copy_without_raw_data(counts->leader, out);
        out->event = layout->event;
        out->period = advance;
        return true;
    }
    return false;
}
