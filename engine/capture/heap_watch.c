#include "engine/capture/heap_watch.h"

#include "engine/capture/change.h"
#include "engine/capture/reopen.h"
#include "engine/capture/unit_costs.h"

/* A target that is slowed by 10% has lost 9.1% of the time. The rest is a margin for error. */
#define EARNED_SHARE 0.07
#define FULL_CREDIT ((int64_t)(40 * MILLISECOND))
#define MOST_DEBT ((int64_t)(20 * MILLISECOND))
#define SHORTEST_REVIEW (4 * MILLISECOND)

/* A list remembers every event that it has had, until all are opened anew. */
enum { MOST_LAYOUTS = 1024, MOST_IDS = 256 * 1024 };

enum watch_level heap_watch_choose(struct heap_watch *watch, enum watch_level present,
                                   uint64_t span, uint64_t lost)
{
    watch->credit += (int64_t)((double)span * EARNED_SHARE) - (int64_t)lost;
    watch->credit = MIN(watch->credit, FULL_CREDIT);
    if (watch->credit == FULL_CREDIT)
        return WATCH_ALL;
    if (present == WATCH_ALL && watch->credit <= 0) {
        /* However late this review is, frees get their turn. The debt is paid afterwards. */
        watch->overdrawn = -watch->credit;
        return WATCH_FREES;
    }
    bool is_spent = present == WATCH_FREES && watch->credit <= -MOST_DEBT - watch->overdrawn;
    return is_spent ? WATCH_NOTHING : present;
}

static bool is_running(const struct capture *capture)
{
    return !capture->request.watches_every_call && capture_holds(capture, HOLDS_BLOCKS);
}

bool heap_watch_review(struct heap_watch *watch, struct reader *reader)
{
    const struct capture *capture = reader_capture(reader);
    struct heap_hits *hits = reader_heap_hits(reader);
    if (!is_running(capture)) {
        watch->reviewed = 0;
        return true;
    }
    if (!watch->reviewed) {
        *watch =
            (struct heap_watch){.reviewed = reader_watched_since(reader), .credit = FULL_CREDIT};
        hits->units = unit_costs_measure();
    }
    uint64_t span = reader_reached(reader) - watch->reviewed, lost = heap_hits_take(hits, span);
    watch->reviewed += span;
    if (capture->watch == WATCH_ALL && span)
        watch->rate = (double)lost / (double)span;
    enum watch_level wanted = heap_watch_choose(watch, capture->watch, span, lost);
    if (wanted == capture->watch)
        return true;
    const struct decoder *decoder = &capture->list->decoder;
    bool is_worn = decoder->layouts->len > MOST_LAYOUTS || decoder->ids.count > MOST_IDS;
    if (is_worn && wanted == WATCH_ALL && !reopen_events(reader, NULL))
        return false;
    /* Probes trap while they are being placed and removed, and write nothing then. */
    uint64_t began = clock_now();
    bool has_changed = change_watch(reader, wanted);
    watch->credit -= (int64_t)((double)(clock_now() - began) * watch->rate);
    if (!has_changed)
        watch->credit = -MOST_DEBT;
    return true;
}

/* Credit is spent no faster than time passes. */
uint64_t heap_watch_next_pass(const struct heap_watch *watch, const struct reader *reader)
{
    const struct capture *capture = reader_capture(reader);
    if (!is_running(capture))
        return FOREVER;
    int64_t span = watch->credit;
    if (capture->watch == WATCH_FREES)
        span += MOST_DEBT + watch->overdrawn;
    else if (capture->watch == WATCH_NOTHING)
        span = (int64_t)((double)(FULL_CREDIT - watch->credit) / EARNED_SHARE);
    return reader_reached(reader) + (uint64_t)MAX(span, (int64_t)SHORTEST_REVIEW);
}
