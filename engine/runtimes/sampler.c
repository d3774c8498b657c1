#include "engine/runtimes/sampler.h"

#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "engine/host/proc.h"
#include "engine/runtimes/block_copy.h"

#define PERIOD (SECOND / SAMPLER_FREQUENCY)
#define WATCH_SPAN (3 * SECOND)

enum {
    /* With many threads the rounds come less often, so that the sampler's own cost stays bounded.
     */
    IDLE_PER_BUSY = 30,
    MOST_WAITING = 16 * 1024, /* readings */
};

struct watched {
    struct sampled_thread thread;
    uint64_t until;
    uint32_t own_tid; /* in its PID namespace */
    uint64_t memo;
    struct block_list blocks;
    uint64_t cpu_ticks;
    uint64_t turns_asleep;   /* its turns on a CPU when it was last found asleep; or 0 */
    double on_cpu, runnable; /* nanoseconds, of which the older count less */
};

/* The worker runs one job, which lasts until it is asked to end. */
struct sampler {
    struct job job;
    struct worker *worker;
    struct mailbox requests; /* struct sampled_thread, or the sampler itself to end it */
    struct mailbox done;
    pthread_mutex_t lock;
    GQueue readings; /* under the lock */

    /* The worker's. */
    GHashTable *watched; /* by tid */
    struct block_copies copies;
    struct walk walks[2];
};

static void watch(struct sampler *sampler, const struct sampled_thread *thread)
{
    struct watched *watched = g_hash_table_lookup(sampler->watched, GINT_TO_POINTER(thread->tid));
    if (!watched || watched->thread.process_serial != thread->process_serial) {
        watched = g_new0(struct watched, 1);
        watched->own_tid = (uint32_t)proc_own_tid(thread->tid);
        g_hash_table_insert(sampler->watched, GINT_TO_POINTER(thread->tid), watched);
    }
    watched->thread = *thread;
    watched->until = clock_now() + WATCH_SPAN;
}

static void walk_copy(struct sampler *sampler, struct watched *watched, unsigned which)
{
    struct walk *walk = &sampler->walks[which];
    memset(walk, 0, offsetof(struct walk, words));
    walk->settings = watched->thread.settings;
    walk->sp = watched->thread.sp;
    walk->tid = watched->own_tid;
    walk->wants_callers = true; /* where the walks differ, a caller is what they agree on */
    walk->memory = &sampler->copies.memory;
    walk->memo = watched->memo;
    sampler->copies.chosen = which;
    watched->thread.type->run_walker(walk);
    watched->memo = walk->memo;
}

/* Trying again where the copies lack a block would favour the functions that were seen before. */
static void walk_twice(struct sampler *sampler, struct watched *watched)
{
    block_copies_take(&sampler->copies, watched->thread.tid, &watched->blocks);
    walk_copy(sampler, watched, 0);
    walk_copy(sampler, watched, 1);
    watched->blocks = block_copies_likely(&sampler->copies);
}

/* /proc calls a thread running that only waits for a CPU, so this says how much of that was true.
 */
static double share_on_cpu(struct watched *watched, const struct proc_stat *stat, uint64_t span)
{
    const double decay = 0.995, tick = (double)SECOND / (double)sysconf(_SC_CLK_TCK);
    double used =
        watched->runnable ? (double)(stat->cpu_ticks - watched->cpu_ticks) * tick : (double)span;
    watched->cpu_ticks = stat->cpu_ticks;
    watched->on_cpu = watched->on_cpu * decay + used;
    watched->runnable = watched->runnable * decay + (double)span;
    return MIN(1, watched->on_cpu / watched->runnable);
}

/* `span` is the time since the last round. False when the thread is gone. */
static bool read_thread(struct sampler *sampler, struct watched *watched, uint64_t span)
{
    const struct sampled_thread *thread = &watched->thread;
    struct proc_stat stat;
    if (!proc_stat(thread->pid, thread->tid, &stat))
        return false;
    if (stat.state != 'R') {
        watched->turns_asleep = proc_turns_on_cpu(thread->pid, thread->tid);
        return true;
    }
    /* It has woken and waits for a CPU, so its frames are still those that it slept in. */
    if (watched->turns_asleep &&
        watched->turns_asleep == proc_turns_on_cpu(thread->pid, thread->tid))
        return true;
    watched->turns_asleep = 0;
    walk_twice(sampler, watched);
    const struct walk *walks = sampler->walks;
    size_t first_size = walks[0].count * sizeof(uint64_t),
           second_size = walks[1].count * sizeof(uint64_t);
    struct reading *reading = g_malloc(sizeof *reading + first_size + second_size);
    *reading = (struct reading){
        .head = {.type = RECORD_SAMPLE,
                 .cpu = (uint16_t)MIN(stat.cpu, CPU_UNKNOWN),
                 .time = clock_now(),
                 .pid = thread->pid,
                 .tid = thread->tid},
        .process_serial = thread->process_serial,
        .weight = (uint64_t)((double)span * share_on_cpu(watched, &stat, span)),
        .wants_callers = thread->wants_callers,
        .counts = {walks[0].count, walks[1].count},
    };
    memcpy(mempcpy(reading->words, walks[0].words, first_size), walks[1].words, second_size);
    pthread_mutex_lock(&sampler->lock);
    g_queue_push_tail(&sampler->readings, reading);
    /* So many wait only once the run has ended. */
    if (sampler->readings.length > MOST_WAITING)
        g_free(g_queue_pop_head(&sampler->readings));
    pthread_mutex_unlock(&sampler->lock);
    return true;
}

static void read_threads(struct sampler *sampler, uint64_t now, uint64_t span)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sampler->watched);
    for (struct watched *watched; g_hash_table_iter_next(&iterator, NULL, (void **)&watched);)
        if (now > watched->until || !read_thread(sampler, watched, span))
            g_hash_table_iter_remove(&iterator);
}

static void run(struct job *job)
{
    struct sampler *sampler = (struct sampler *)job;
    for (uint64_t last = 0, next = FOREVER;;) {
        void *request = mailbox_wait(&sampler->requests, next);
        if (request == sampler)
            return;
        if (request)
            watch(sampler, request);
        g_free(request);
        uint64_t now = clock_now();
        if (next == FOREVER) {
            last = now;
            next = now + PERIOD;
        } else if (now >= next) {
            uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID);
            /* If viewer itself was stopped, nothing is known of that time. */
            read_threads(sampler, now, MIN(now - last, next - last + 20 * PERIOD));
            cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cost;
            last = now;
            next = g_hash_table_size(sampler->watched) ? now + MAX(PERIOD, cost * IDLE_PER_BUSY)
                                                       : FOREVER;
        }
    }
}

struct sampler *sampler_new(void)
{
    struct sampler *sampler = g_new0(struct sampler, 1);
    sampler->job.run = run;
    sampler->watched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&sampler->lock, NULL);
    mailbox_init(&sampler->requests);
    mailbox_init(&sampler->done);
    sampler->worker = worker_new("viewer-sampler", &sampler->done);
    worker_submit(sampler->worker, &sampler->job);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    mailbox_post(&sampler->requests, sampler);
    if (!worker_stop(sampler->worker))
        return;
    mailbox_destroy(&sampler->done, NULL);
    mailbox_destroy(&sampler->requests, NULL);
    g_queue_clear_full(&sampler->readings, g_free);
    pthread_mutex_destroy(&sampler->lock);
    g_hash_table_unref(sampler->watched);
    g_free(sampler);
}

void sampler_watch(struct sampler *sampler, const struct sampled_thread *thread)
{
    mailbox_post(&sampler->requests, g_memdup2(thread, sizeof *thread));
}

struct reading *sampler_take(struct sampler *sampler, uint64_t time)
{
    pthread_mutex_lock(&sampler->lock);
    const struct reading *oldest = g_queue_peek_head(&sampler->readings);
    struct reading *taken =
        oldest && oldest->head.time < time ? g_queue_pop_head(&sampler->readings) : NULL;
    pthread_mutex_unlock(&sampler->lock);
    return taken;
}
