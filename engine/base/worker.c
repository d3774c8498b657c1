#include "engine/base/worker.h"

#include "engine/base/clock.h"
#include "engine/base/error.h"

#define STUCK_AFTER (500 * MILLISECOND)

struct worker {
    const char *name;
    struct mailbox inbox, *done;
    pthread_t thread;
    bool started;
};

static struct job stop_request;

struct thread_start {
    const char *name;
    void *(*main)(void *);
    void *argument;
};

/* A thread names itself, since naming another one means writing to /proc. */
static void *name_and_run(void *argument)
{
    struct thread_start start = *(struct thread_start *)argument;
    g_free(argument);
    pthread_setname_np(pthread_self(), start.name);
    return start.main(start.argument);
}

pthread_t thread_start(const char *name, void *(*main)(void *), void *argument)
{
    pthread_t thread;
    struct thread_start start = {.name = name, .main = main, .argument = argument};
    int failure = pthread_create(&thread, NULL, name_and_run, g_memdup2(&start, sizeof start));
    if (failure) {
        struct error error;
        error_set(&error, "cannot start a thread: %s", strerror(failure));
        error_remedy(&error, "raise the limit on tasks: ulimit -u, or the cgroup's pids.max");
        error_fatal(&error);
    }
    return thread;
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    for (;;) {
        struct job *job = mailbox_wait(&worker->inbox, FOREVER);
        if (job == &stop_request)
            break;
        job->run(job);
        mailbox_post(worker->done, job);
    }
    return NULL;
}

struct worker *worker_new(const char *name, struct mailbox *done)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){.name = name, .done = done};
    mailbox_init(&worker->inbox);
    return worker;
}

void worker_submit(struct worker *worker, struct job *job)
{
    mailbox_post(&worker->inbox, job);
    if (!worker->started) {
        worker->started = true;
        worker->thread = thread_start(worker->name, worker_main, worker);
    }
}

bool worker_stop(struct worker *worker)
{
    if (worker->started) {
        struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + STUCK_AFTER);
        mailbox_post(&worker->inbox, &stop_request);
        if (pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0) {
            pthread_detach(worker->thread);
            return false;
        }
    }
    mailbox_destroy(&worker->inbox, NULL);
    g_free(worker);
    return true;
}

bool jobs_finish_next(struct mailbox *done, uint64_t deadline)
{
    struct job *job = mailbox_wait(done, deadline);
    if (job)
        job->finish(job);
    return job != NULL;
}

void jobs_finish(struct mailbox *done)
{
    for (struct job *job; (job = mailbox_take(done));)
        job->finish(job);
}
