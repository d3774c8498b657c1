#include "engine/ingest/timings.h"

#include "engine/ingest/trace.h"

enum { MOST_SITES = 128, MOST_SITES_WITH_OBJECTS = 32 }; /* of one thread */

/* Several callers can share a site. Each often has its own object, which then tells them apart. */
struct site {
    uint32_t hash;
    uint64_t object; /* or 0 for any */
    struct callchain stack;
};

/* A question's stacks are its own, since the run may have none. */
static struct site site_of(const struct sample_record *record, const struct timing_sum *sum)
{
    bool has_object = sum->key.timed == TIMED_SYSCALL && sum->key.object >= FIRST_OBJECT;
    return (struct site){.hash = sum->key.site + record->event,
                         .object = has_object ? sum->key.object : 0};
}

/* The site with that object, or else with any; or NULL. */
static struct site *find_site(const struct thread *thread, struct site wanted)
{
    struct site *with_any = NULL;
    for (size_t i = 0; thread->sites && i < thread->sites->len; i++) {
        struct site *site = &g_array_index(thread->sites, struct site, i);
        if (site->hash == wanted.hash && site->object == wanted.object)
            return site;
        if (site->hash == wanted.hash && !site->object)
            with_any = site;
    }
    return with_any;
}

/* The sites are in the order of their latest stacks, so the one that goes has long had none. */
static void make_room(GArray *sites, bool has_object)
{
    unsigned left = has_object ? MOST_SITES_WITH_OBJECTS : MOST_SITES;
    for (unsigned i = 0; left && i < sites->len; i++)
        if ((g_array_index(sites, struct site, i).object != 0) == has_object && --left == 0)
            g_array_remove_index(sites, i);
}

static void keep_site(struct thread *thread, struct site site, bool is_drawn)
{
    if (!thread->sites)
        thread->sites = g_array_new(FALSE, FALSE, sizeof site);
    const struct site *known = find_site(thread, site);
    bool is_known = known && known->object == site.object;
    if (is_known && !is_drawn)
        return;
    if (is_known)
        g_array_remove_index(thread->sites,
                             (guint)(known - &g_array_index(thread->sites, struct site, 0)));
    else
        make_room(thread->sites, site.object != 0);
    g_array_prepend_val(thread->sites, site);
}

static void keep_stack(struct thread *thread, struct site site, struct callchain stack,
                       bool is_drawn)
{
    keep_site(thread, (struct site){.hash = site.hash, .stack = stack}, is_drawn);
    if (site.object)
        keep_site(thread, (struct site){site.hash, site.object, stack}, is_drawn);
}

static void hear_sums(struct ingest *ingest, const struct sample_record *record,
                      const struct timing_header *header)
{
    const struct timing_sum *sums = (const void *)(header + 1);
    const struct timing_sum *last = sums + header->count - 1;
    struct thread *thread = tasks_thread(&ingest->profile.tasks, &record->head);
    struct callchain own = {0};
    if (record->has_stack) {
        own = trace_intern(ingest, thread, record, NULL);
        if (header->message != MESSAGE_WAKEUP)
            keep_stack(thread, site_of(record, last), own, header->is_drawn);
    }
    if (header->message == MESSAGE_SITE)
        return;
    /* The phases of one wait follow each other, and the last ends at the time of the record. */
    uint64_t later = 0;
    for (const struct timing_sum *sum = sums; header->is_alone && sum <= last; sum++)
        later += sum->time;
    for (const struct timing_sum *sum = sums; sum <= last; sum++) {
        later -= header->is_alone ? sum->time : 0;
        struct timing timing = {.message = header->message,
                                .sum = sum,
                                .time = clock_span(later, record->head.time),
                                .topic = record->event,
                                .is_alone = header->is_alone && sum->count == 1};
        const struct site *site = find_site(thread, site_of(record, sum));
        if (record->has_stack &&
            (sum == last || (header->is_alone && sum->key.site == last->key.site)))
            timing.stack = own;
        else if (site && header->message != MESSAGE_WAKEUP)
            timing.stack = site->stack;
        trackers_hear_timing(&ingest->trackers, thread, &timing);
    }
}

void timings_hear(struct ingest *ingest, const struct sample_record *record)
{
    const struct timing_header *header = (const void *)(record + 1);
    if (record->raw_size < sizeof *header)
        return;
    size_t size = record->raw_size - sizeof *header;
    if (header->message == MESSAGE_OBJECT)
        objects_hear(ingest, &record->head, (const void *)(header + 1), size);
    else if (header->count && size >= header->count * sizeof(struct timing_sum))
        hear_sums(ingest, record, header);
}

void timings_visit_stacks(struct tasks *tasks, void (*visit)(void *context, struct callchain *),
                          void *context)
{
    FOR_EACH_THREAD (thread, tasks)
        for (size_t i = 0; thread->sites && i < thread->sites->len; i++)
            visit(context, &g_array_index(thread->sites, struct site, i).stack);
}
