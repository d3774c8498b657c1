#include "engine/hosts/merge.h"

#include "engine/hosts/fleet.h"

/* A slice waits this long for a host. One that has kept it waiting is not waited for again. */
#define GRACE (1500 * MILLISECOND)

/* Times count from the start of the run. */
struct merge {
    struct fleet *fleet;
    uint64_t sealed; /* the end of the latest slice */
    uint64_t next;   /* that of the open one */
};

static uint64_t elapsed(const struct merge *merge)
{
    return clock_span(merge->fleet->source.start, clock_now());
}

static void send(const struct merge *merge, struct delivery *delivery)
{
    struct part_record record = {{.size = sizeof record,
                                  .type = RECORD_PART,
                                  .time = merge->fleet->source.start + merge->sealed},
                                 delivery};
    source_send(merge->fleet->queue, &record.head);
}

static void send_parts(const struct merge *merge, struct link *link)
{
    for (const struct delivery *first;
         (first = g_queue_peek_head(&link->waiting)) && first->end <= merge->next;)
        send(merge, g_queue_pop_head(&link->waiting));
}

static bool is_awaited(const struct merge *merge, const struct link *link)
{
    return link->phase == LINK_SAMPLING && !*link->trouble.message && link->reached < merge->next;
}

/* What it has missed by the time that it has reached. */
static void send_news(const struct merge *merge, struct link *link)
{
    if (link->phase == LINK_SAMPLING && *link->trouble.message && link->reached > merge->sealed)
        link_set_trouble(link, NULL);
    if (link->has_news)
        send(merge,
             delivery_new(&(struct delivery){.inbox = &link->inbox,
                                             .origin = link->origin,
                                             .trouble = link->trouble,
                                             .missed = clock_span(link->covered, link->reached)}));
    link->has_news = false;
}

/* Returns how many hosts the open slice still waits for. */
static size_t hand_on(const struct merge *merge)
{
    size_t awaited = 0;
    for (struct link *link = merge->fleet->links; link < merge->fleet->links + merge->fleet->count;
         link++) {
        send_parts(merge, link);
        send_news(merge, link);
        awaited += is_awaited(merge, link);
    }
    return awaited;
}

/* Tells of the hosts that the open slice goes without, though they are not down. */
static void close_slice(struct merge *merge)
{
    struct error slow, exited;
    error_set(&slow, "it is slow, and its samples count when they come");
    error_set(&exited, "its target has exited");
    for (struct link *link = merge->fleet->links; link < merge->fleet->links + merge->fleet->count;
         link++) {
        if (is_awaited(merge, link))
            link_set_trouble(link, &slow);
        if (link->phase == LINK_ENDED && link->reached <= merge->sealed &&
            !*link->trouble.message && !merge->fleet->is_stopping)
            link_set_trouble(link, &exited);
        send_news(merge, link);
        link->spent = 0;
    }
    merge->sealed = merge->next;
}

/* The latest time that a host has reached, if all have ended; or else FOREVER. */
static uint64_t end_of_targets(const struct fleet *fleet)
{
    uint64_t end = 0;
    for (const struct link *link = fleet->links; link < fleet->links + fleet->count; link++) {
        if (!link->has_exited)
            return FOREVER;
        end = MAX(end, link->reached);
    }
    return end;
}

/* Has the hosts finish their intervals, and moves the end of the open slice to theirs. */
static void stop_hosts(struct merge *merge)
{
    struct fleet *fleet = merge->fleet;
    uint64_t end = MIN(elapsed(merge), fleet->duration);
    fleet->is_stopping = true;
    for (size_t i = 0; i < fleet->count; i++)
        fleet->links[i].request_due = 0;
    merge->next = FOREVER;
    for (uint64_t deadline = clock_now() + GRACE;
         fleet->awaits_last_samples && hand_on(merge) && clock_now() < deadline;)
        fleet_serve(fleet, -1, deadline);
    if (!fleet->awaits_last_samples)
        merge->next = merge->sealed;
    hand_on(merge);
    merge->next = fleet->awaits_last_samples ? MAX(end, merge->sealed) : merge->sealed;
}

/* Waits until the open slice has all that it will get. False if the run is to stop. */
static bool fill_slice(const struct merge *merge, int stop_bell)
{
    struct fleet *fleet = merge->fleet;
    for (;;) {
        uint64_t due = merge->next + (hand_on(merge) ? GRACE : 0);
        queue_flush(fleet->queue);
        if (elapsed(merge) >= due || end_of_targets(fleet) <= merge->next)
            return !fleet_serve(fleet, stop_bell, 0);
        if (fleet_serve(fleet, stop_bell, fleet->source.start + due))
            return false;
    }
}

void merge_run(struct source *source, struct queue *queue, const struct cadence *cadence,
               int stop_bell)
{
    struct fleet *fleet = (struct fleet *)source;
    struct merge merge = {.fleet = fleet};
    fleet->queue = queue;
    fleet->slice = cadence->slice;
    enum ending ending = ENDING_NONE;
    while (!ending) {
        merge.next = MIN(cadence_next(cadence, source->start + merge.sealed) - source->start,
                         fleet->duration);
        if (!fill_slice(&merge, stop_bell)) {
            stop_hosts(&merge);
            ending = ENDING_STOPPED;
        } else {
            hand_on(&merge);
            if (merge.next == fleet->duration)
                ending = ENDING_STOPPED;
            else if (end_of_targets(fleet) <= merge.next)
                ending = ENDING_TARGET_EXITED;
            merge.next = CLAMP(end_of_targets(fleet), merge.sealed, merge.next);
        }
        close_slice(&merge);
        struct count_record last = {{.size = sizeof last,
                                     .type = ending ? RECORD_END : RECORD_TICK,
                                     .time = source->start + merge.sealed},
                                    .ending = ending};
        source_send(queue, &last.head);
        queue_flush(queue);
    }
    for (size_t i = 0; i < fleet->count; i++)
        link_close(fleet, &fleet->links[i]);
}
