#include "engine/capture/attach.h"

#include "engine/base/descriptors.h"
#include "engine/base/number.h"
#include "engine/capture/forks.h"
#include "engine/host/proc.h"
#include "engine/model/batch.h"

/* A thread that stays in the kernel cannot be told from one in a long fork. */
#define FORK_PATIENCE (500 * MILLISECOND)

enum {
    /* A thread born to one that is not open yet is missed, so the threads are listed again. A
     * program that never stops starting threads would make that endless. */
    MAX_LISTINGS = 4,
    SPARE_FDS = 128, /* for the files that give names */
};

struct candidate {
    int32_t tid;
    uint64_t busyness;
};

static int busiest_first(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->busyness,
                   ((const struct candidate *)a)->busyness);
}

/* Threads that are running now come first, then those that have run the most. */
static void add_busiest(struct thread_map *threads, const struct thread_map *found, size_t most)
{
    size_t count = thread_map_count(found);
    struct candidate *candidates = g_new0(struct candidate, count);
    for (size_t i = 0; i < count; i++) {
        struct proc_stat stat;
        int32_t tid = candidates[i].tid = thread_map_tid(found, i);
        if (count > most && proc_stat(tid, tid, &stat))
            candidates[i].busyness = stat.cpu_ticks + (stat.state == 'R' ? FOREVER : 0);
    }
    qsort(candidates, count, sizeof *candidates, busiest_first);
    for (size_t i = 0; i < count && thread_map_count(threads) < most; i++)
        thread_map_add(threads, candidates[i].tid);
    g_free(candidates);
}

static size_t descriptors_per_thread(const struct event_list *list,
                                     const struct thread_map *threads)
{
    size_t count = 0;
    for (size_t i = 0; i < list->events->len; i++)
        if (event_list_at(list, i)->threads == threads)
            count += (size_t)event_list_at(list, i)->cpus->count;
    return count;
}

static void note_left_out(struct capture *capture, const struct target *target, size_t processes)
{
    if (processes && target->family)
        batch_note(capture->notes, "some children", "run viewer as root",
                   "%zu child processes are not sampled: this user may not trace them", processes);
}

static size_t descriptors_taken(const struct capture *capture)
{
    size_t taken = SPARE_FDS + capture->list->rings->count + event_list_open_count(capture->list);
    return taken + (capture->old_list ? event_list_open_count(capture->old_list) : 0);
}

/* Otherwise nothing is counted until the opening is over, so it must not wait. */
static bool has_running_events(const struct capture *capture)
{
    const struct event_list *list = capture->list;
    return capture->old_list ||
           event_list_open_count(list) > event_list_open_count_in(list, EVENT_INCOMING);
}

static bool open_on_threads(struct capture *capture, struct target *target,
                            struct thread_map *threads, size_t per_thread, struct error *error)
{
    struct event_list *list = capture->list;
    size_t files = descriptors_raise_limit();
    size_t taken = descriptors_taken(capture);
    size_t most = MAX(1, (files - MIN(files, taken)) / per_thread);
    size_t left_out = 0;
    for (int listing = 0; listing < MAX_LISTINGS; listing++) {
        size_t before = thread_map_count(threads);
        g_autoptr(ThreadMap) found = thread_map_new(NULL, 0);
        if (capture->has_run || target->kind != TARGET_COMMAND)
            target_find_children(target);
        left_out = target_add_threads(target, found);
        if (thread_map_count(found))
            add_busiest(threads, found, most);
        if (thread_map_count(threads) == before)
            break;
        if (listing > 0)
            event_list_expect_copies(list);
        if (!event_list_open(list, error))
            return false;
        if (thread_map_count(found) > most) {
            g_autofree char *remedy =
                g_strdup_printf("%sraise the limit: ulimit -n %zu",
                                target->cpu_wide ? "" : "run viewer as root, or ",
                                taken + thread_map_count(found) * per_thread);
            batch_note(
                capture->notes, "some threads", remedy,
                "only the busiest %zu of %zu threads are sampled: the limit is %zu open files",
                most, thread_map_count(found), files);
            list->lacks_threads = true;
            break;
        }
        if (has_running_events(capture) && !capture->is_hurried && listing + 1 < MAX_LISTINGS)
            forks_await(threads, before, clock_now() + FORK_PATIENCE, capture->keep_up,
                        capture->reader);
    }
    note_left_out(capture, target, left_out);
    return true;
}

bool attach_events(struct capture *capture, struct target *target, struct thread_map *threads,
                   struct error *error)
{
    size_t per_thread = descriptors_per_thread(capture->list, threads);
    descriptors_raise_limit();
    if (!event_list_open(capture->list, error))
        return false;
    return !per_thread || open_on_threads(capture, target, threads, per_thread, error);
}
