#include "engine/capture/strays.h"

#include "engine/capture/reopen.h"
#include "engine/host/proc.h"

#define EXEC_PATIENCE (10 * MILLISECOND)
#define EXEC_POLL (MILLISECOND / 20)
#define TIME_TO_FORK (MILLISECOND / 2) /* a program that is younger has no children yet */

/* Their descriptors stay open when they end, until all events are opened anew. */
enum { MOST_ADDED_THREADS = 256 };

uint64_t strays_next_pass(const struct live *live)
{
    uint64_t exec = scope_pending_exec(live->scope);
    bool is_pending = exec && live->capture.target.cpu_wide && live->reached < exec + EXEC_PATIENCE;
    return is_pending ? live->reached + EXEC_POLL : FOREVER;
}

static void own_up(struct live *live, const struct stray *stray, uint64_t until)
{
    if (live->capture.target.cpu_wide) {
        reader_send_count(live, RECORD_UNWATCHED, 0, clock_span(stray->since, until), NO_EVENT);
        return;
    }
    g_autoptr(GByteArray) notes = g_byte_array_new();
    batch_note(notes, "setuid", "run viewer as root",
               "a process has run a setuid program, and is not sampled from there on");
    reader_send_batch(live, notes);
}

static bool open_on(struct live *live, int32_t pid)
{
    const struct target *target = &live->capture.target;
    struct event_list *list = live->capture.list;
    struct thread_map *threads = event_list_threads(list);
    g_autoptr(GArray) tids = proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        if (target->kind == TARGET_THREADS && thread_map_index(threads, ids_at(tids, i)) < 0)
            continue;
        thread_map_add_again(threads, ids_at(tids, i));
        live->added_threads++;
    }
    /* One that comes back, or is born meanwhile, has an inherited copy too. */
    if (!live->copies[0])
        live->copies[0] = copies_new();
    if (!event_list_open(list, &(struct error){0}))
        return false;
    event_list_enable(list);
    return true;
}

/* False if that takes more descriptors than are left. */
static bool read_tool_record(struct live *live, const struct stray *stray)
{
    if (!open_on(live, stray->pid))
        return false;
    uint64_t reached = clock_now();
    struct target family = {.family = ids_new(),
                            .with_children = live->capture.target.with_children};
    g_array_append_val(family.family, stray->pid);
    if (reached > stray->since + TIME_TO_FORK)
        target_find_children(&family);
    bool opened = true;
    for (size_t i = 1; opened && i < family.family->len; i++) {
        opened = open_on(live, ids_at(family.family, i));
        reached = clock_now();
    }
    target_destroy(&family);
    own_up(live, stray, reached);
    if (stray->has_shed_events && live->capture.request.switches)
        reader_send_gap(live, stray->since, reached);
    return opened;
}

bool strays_take_in(struct live *live, const struct cadence *cadence)
{
    bool has_room = true;
    for (struct stray stray; scope_take_stray(live->scope, &stray);) {
        if (!event_list_threads(live->capture.list))
            continue;
        if (live->capture.target.cpu_wide && has_room)
            has_room = read_tool_record(live, &stray);
        else
            own_up(live, &stray, clock_now());
    }
    if (has_room && live->added_threads <= MOST_ADDED_THREADS)
        return true;
    live->added_threads = 0;
    return reopen_events(live, cadence, NULL);
}

void strays_own_up(struct live *live)
{
    for (struct stray stray; scope_take_stray(live->scope, &stray);)
        if (live->capture.list && event_list_threads(live->capture.list))
            own_up(live, &stray, live->end);
}
