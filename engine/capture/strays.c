#include "engine/capture/strays.h"

#include "engine/capture/reopen.h"
#include "engine/host/proc.h"
#include "engine/model/batch.h"

#define EXEC_PATIENCE (10 * MILLISECOND)
#define EXEC_POLL (MILLISECOND / 20)
#define TIME_TO_FORK (MILLISECOND / 2) /* a program that is younger has no children yet */

/* Their descriptors stay open when they end, until all events are opened anew. */
enum { MOST_ADDED_THREADS = 256 };

uint64_t strays_next_pass(const struct reader *reader)
{
    uint64_t exec = scope_pending_exec(reader_scope(reader));
    uint64_t reached = reader_reached(reader);
    if (!exec || !reader_capture(reader)->target.cpu_wide || reached >= exec + EXEC_PATIENCE)
        return FOREVER;
    return reached + EXEC_POLL;
}

static void report_unwatched(struct reader *reader, const struct stray *stray, uint64_t until)
{
    const struct capture *capture = reader_capture(reader);
    if (capture->target.cpu_wide) {
        reader_send_count(reader, RECORD_UNWATCHED, clock_span(stray->since, until));
        return;
    }
    batch_note(capture->notes, "setuid", "run viewer as root",
               "a process has run a setuid program, and is not sampled from there on");
    reader_send_notes(reader);
}

static bool open_on(struct strays *strays, const struct capture *capture, int32_t pid)
{
    g_autoptr(GPtrArray) maps = event_list_thread_maps(capture->list);
    g_autoptr(GArray) tids = proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        int32_t tid = ids_at(tids, i);
        if (capture->target.kind == TARGET_THREADS && thread_map_index(maps->pdata[0], tid) < 0)
            continue;
        for (size_t map = 0; map < maps->len; map++)
            thread_map_add_again(maps->pdata[map], tid);
        strays->added_threads++;
    }
    /* One that comes back, or is born meanwhile, has an inherited copy too. */
    event_list_expect_copies(capture->list);
    if (!event_list_open(capture->list, &(struct error){0}))
        return false;
    event_list_enable(capture->list);
    return true;
}

/* False if that takes more descriptors than are left. */
static bool attach_stray(struct strays *strays, struct reader *reader, const struct stray *stray)
{
    const struct capture *capture = reader_capture(reader);
    if (!open_on(strays, capture, stray->pid))
        return false;
    uint64_t attached = clock_now();
    struct target process = target_of_process(&capture->target, stray->pid);
    process.with_children = capture->target.with_children;
    if (attached > stray->since + TIME_TO_FORK)
        target_find_children(&process);
    bool opened = true;
    for (size_t i = 1; opened && i < process.family->len; i++) {
        opened = open_on(strays, capture, ids_at(process.family, i));
        attached = clock_now();
    }
    target_destroy(&process);
    report_unwatched(reader, stray, attached);
    if (stray->has_shed_events && capture_has_single_switches(capture))
        reader_send_gap(reader, stray->since, attached);
    return opened;
}

bool strays_attach(struct strays *strays, struct reader *reader)
{
    const struct capture *capture = reader_capture(reader);
    bool has_room = true;
    for (struct stray stray; scope_take_stray(reader_scope(reader), &stray);) {
        if (!event_list_follows_threads(capture->list))
            continue;
        if (capture->target.cpu_wide && has_room)
            has_room = attach_stray(strays, reader, &stray);
        else
            report_unwatched(reader, &stray, clock_now());
    }
    if (has_room && strays->added_threads <= MOST_ADDED_THREADS)
        return true;
    strays->added_threads = 0;
    return reopen_events(reader, NULL);
}

void strays_report_rest(struct reader *reader)
{
    const struct event_list *list = reader_capture(reader)->list;
    for (struct stray stray; scope_take_stray(reader_scope(reader), &stray);)
        if (list && event_list_follows_threads(list))
            report_unwatched(reader, &stray, reader_end(reader));
}
