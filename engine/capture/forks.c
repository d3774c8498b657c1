#include "engine/capture/forks.h"

#include "engine/base/bell.h"
#include "engine/base/clock.h"
#include "engine/host/proc.h"

struct busy_thread {
    int32_t tid;
    uint64_t user_ticks; /* when the wait began */
};

/* A fork never sleeps in a way that a signal could interrupt. */
static bool is_busy(int32_t tid, struct proc_stat *stat)
{
    return proc_stat(tid, tid, stat) && (stat->state == 'R' || stat->state == 'D');
}

/* One whose user time has grown has been out of the kernel. */
static bool may_still_be_forking(const struct busy_thread *thread)
{
    struct proc_stat stat;
    return is_busy(thread->tid, &stat) && stat.user_ticks == thread->user_ticks;
}

void forks_await(const struct thread_map *threads, size_t first, uint64_t deadline,
                 void (*meanwhile)(void *context), void *context)
{
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(struct busy_thread));
    for (size_t i = first; i < thread_map_count(threads); i++) {
        int32_t tid = thread_map_tid(threads, i);
        struct proc_stat stat;
        if (is_busy(tid, &stat))
            g_array_append_vals(busy, &(struct busy_thread){tid, stat.user_ticks}, 1);
    }
    while (busy->len && clock_now() < deadline) {
        meanwhile(context);
        sleep_on(-1, clock_now() + MILLISECOND);
        for (unsigned i = busy->len; i-- > 0;)
            if (!may_still_be_forking(&g_array_index(busy, struct busy_thread, i)))
                g_array_remove_index_fast(busy, i);
    }
    meanwhile(context);
}
