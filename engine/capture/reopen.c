#include "engine/capture/reopen.h"

#include "engine/base/bell.h"
#include "engine/capture/plan.h"

enum { MOST_TRIES = 30 };

static void catch_up(struct live *live, const struct cadence *cadence)
{
    reader_advance(live, cadence, MIN(clock_now(), live->end - 1));
}

static bool open_as(struct live *live, const struct capture_request *request, struct error *error)
{
    struct capture *capture = &live->capture;
    capture->request = *request;
    GArray *family = scope_family(live->scope);
    g_clear_pointer(&capture->target.family, g_array_unref);
    capture->target.family = family;
    if (!target_renew_cpus(&capture->target, request->target.cpus, error))
        return false;
    gauges_follow(live->gauges, capture->target.cpus);
    return capture_open_events(capture, error);
}

/* Beside the old list, the new one may have got too few descriptors or too little locked memory. */
static bool is_stinted(const struct capture *capture)
{
    return capture->list->lacks_threads ||
           capture->list->ring_size < MIN(plan_ring_size(capture), capture->outgoing->ring_size);
}

/* Returns a list that can run beside the present one, disabled; or NULL. */
static struct event_list *open_beside(struct live *live, const struct capture_request *request)
{
    struct capture *capture = &live->capture;
    capture->outgoing = g_steal_pointer(&capture->list);
    if (open_as(live, request, &(struct error){0}) && is_stinted(capture))
        g_clear_pointer(&capture->list, event_list_free);
    struct event_list *opened = capture->list;
    capture->list = g_steal_pointer(&capture->outgoing);
    return opened;
}

static void hand_over(struct live *live, const struct cadence *cadence, struct event_list *next)
{
    struct capture *capture = &live->capture;
    catch_up(live, cadence); /* so that the old rings have room during the overlap */
    event_list_enable(next);
    handover_init(&live->handover, clock_now());
    event_list_disable(capture->list);
    capture->outgoing = capture->list;
    capture->list = next;
    live->copies[1] = live->copies[0];
    live->copies[0] = next->may_repeat ? copies_new() : NULL;
    catch_up(live, cadence);
    handover_destroy(&live->handover);
    g_clear_pointer(&live->copies[1], copies_free);
    g_clear_pointer(&capture->outgoing, event_list_free);
}

/* A CPU that is coming or going is listed as online, and refuses events. */
static bool open_patiently(struct live *live, const struct capture_request *request)
{
    struct error error;
    for (int tries = 1; !open_as(live, request, &error); tries++) {
        if (target_has_exited(&live->capture.target))
            return false;
        if (tries == MOST_TRIES) {
            batch_note(live->capture.notes, "stopped", error.remedy, "%s", error.message);
            return false;
        }
        sleep_on(-1, clock_now() + 100 * MILLISECOND);
    }
    return true;
}

/* Where two lists cannot be open at once, there is a gap between them. */
static bool stop_and_start(struct live *live, const struct cadence *cadence,
                           const struct capture_request *request,
                           const struct capture_request *before)
{
    struct capture *capture = &live->capture;
    uint64_t stopped = clock_now();
    event_list_disable(capture->list);
    catch_up(live, cadence);
    g_clear_pointer(&capture->list, event_list_free);
    g_clear_pointer(&live->copies[0], copies_free);
    struct error error;
    if (!open_as(live, request, &error)) {
        if (!open_patiently(live, before))
            return false;
        if (request != before)
            batch_note(capture->notes, "unchanged", error.remedy, "%s", error.message);
    }
    event_list_enable(capture->list);
    live->copies[0] = capture->list->may_repeat ? copies_new() : NULL;
    uint64_t started = clock_now();
    reader_send_gap(live, stopped, started);
    reader_send_count(live, RECORD_UNWATCHED, 0, started - stopped, NO_EVENT);
    live->needs_scan = true;
    return true;
}

bool reopen_events(struct live *live, const struct cadence *cadence,
                   const struct capture_request *request)
{
    struct capture *capture = &live->capture;
    const struct capture_request before = capture->request, *wanted = request ?: &before;
    bool runs = true;
    g_byte_array_set_size(capture->notes, 0);
    struct event_list *next = open_beside(live, wanted);
    if (next) {
        hand_over(live, cadence, next);
    } else {
        g_byte_array_set_size(capture->notes, 0);
        runs = stop_and_start(live, cadence, wanted, &before);
    }
    reader_send_batch(live, capture->notes);
    return runs;
}
