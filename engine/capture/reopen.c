#include "engine/capture/reopen.h"

#include <assert.h>

#include "engine/base/bell.h"
#include "engine/capture/plan.h"
#include "engine/model/batch.h"

enum { MOST_TRIES = 30 };

static bool open_as(struct reader *reader, const struct capture_request *request,
                    struct error *error)
{
    struct capture *capture = reader_capture(reader);
    capture->request = *request;
    reader_update_family(reader);
    if (!target_renew_cpus(&capture->target, request->target.cpus, error))
        return false;
    reader_follow_cpus(reader);
    return capture_open_events(capture, error);
}

/* Beside the old list, the new one may have got too few descriptors or too little locked memory. */
static bool is_short_of_resources(const struct capture *capture)
{
    assert(capture->list && capture->old_list);
    size_t needed = MIN(plan_ring_size(capture), capture->old_list->rings->size);
    return capture->list->lacks_threads || capture->list->rings->size < needed;
}

/* Returns a list that can run beside the present one, disabled; or NULL. */
static struct event_list *open_beside(struct reader *reader, const struct capture_request *request)
{
    struct capture *capture = reader_capture(reader);
    capture->old_list = g_steal_pointer(&capture->list);
    if (open_as(reader, request, &(struct error){0}) && is_short_of_resources(capture))
        g_clear_pointer(&capture->list, event_list_free);
    struct event_list *opened = capture->list;
    capture->list = g_steal_pointer(&capture->old_list);
    return opened;
}

static void hand_over(struct reader *reader, struct event_list *next)
{
    struct capture *capture = reader_capture(reader);
    reader_catch_up(reader); /* so that the old rings have room during the overlap */
    for (size_t i = 0; i < capture->list->events->len; i++)
        event_list_at(capture->list, i)->phase = EVENT_OUTGOING;
    capture->old_list = capture->list;
    capture->list = next;
    reader_hand_over(reader);
    g_clear_pointer(&capture->old_list, event_list_free);
}

/* A CPU that is coming or going is listed as online, and refuses events. */
static bool open_patiently(struct reader *reader, const struct capture_request *request)
{
    struct capture *capture = reader_capture(reader);
    struct error error;
    for (int tries = 1; !open_as(reader, request, &error); tries++) {
        if (target_has_exited(&capture->target))
            return false;
        if (tries == MOST_TRIES) {
            batch_note(capture->notes, "stopped", error.remedy, "%s", error.message);
            return false;
        }
        sleep_on(-1, clock_now() + 100 * MILLISECOND);
    }
    return true;
}

/* Where two lists cannot be open at once, there is a gap between them. */
static bool stop_and_start(struct reader *reader, const struct capture_request *request,
                           const struct capture_request *before)
{
    struct capture *capture = reader_capture(reader);
    closing_wait(&capture->closing);
    uint64_t stopped = clock_now();
    event_list_disable(capture->list);
    reader_catch_up(reader);
    g_clear_pointer(&capture->list, event_list_free);
    struct error error;
    if (!open_as(reader, request, &error)) {
        if (!open_patiently(reader, before))
            return false;
        if (request != before)
            batch_note(capture->notes, "unchanged", error.remedy, "%s", error.message);
    }
    event_list_enable(capture->list);
    uint64_t started = clock_now();
    reader_send_gap(reader, stopped, started);
    reader_send_count(reader, RECORD_UNWATCHED, started - stopped);
    reader_request_scan(reader);
    return true;
}

bool reopen_events(struct reader *reader, const struct capture_request *request)
{
    struct capture *capture = reader_capture(reader);
    const struct capture_request before = capture->request;
    const struct capture_request *wanted = request ?: &before;
    bool runs = true;
    struct event_list *next = open_beside(reader, wanted);
    if (next) {
        hand_over(reader, next);
    } else {
        g_byte_array_set_size(capture->notes, 0);
        runs = stop_and_start(reader, wanted, &before);
    }
    if (runs)
        event_list_settle(capture->list);
    reader_send_notes(reader);
    return runs;
}
