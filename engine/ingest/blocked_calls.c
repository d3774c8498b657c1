#include "engine/ingest/blocked_calls.h"

#include "engine/base/clock.h"
#include "engine/base/worker.h"
#include "engine/host/proc.h"

#define BETWEEN_BATCHES (50 * MILLISECOND)

struct blocked_calls {
    struct job job;
    struct worker *worker;
    struct mailbox done;
    GArray *batch; /* the worker's; or NULL */
    uint64_t sent_at, collect_at;
    blocked_call_listener *listener;
    void *context;
    unsigned machine;
    struct reasons reasons; /* the worker's */
};

/* From here to read_batch(), all is on the worker's thread. */
static enum object_kind kind_of_link(const char *link)
{
    if (*link == '/')
        return OBJECT_IS_FILE;
    if (g_str_has_prefix(link, "socket:"))
        return OBJECT_IS_SOCKET;
    return g_str_has_prefix(link, "pipe:") ? OBJECT_IS_PIPE : OBJECT_IS_OTHER_DESCRIPTOR;
}

/* The line has the call's number and then its arguments, or else -1 or "running". */
static void read_call(struct blocked_calls *calls, struct blocked_call *call, const char *line)
{
    char *rest;
    uint64_t number = g_ascii_strtoull(line, &rest, 10);
    if (!g_ascii_isdigit(*line) || number > INT16_MAX)
        return;
    uint64_t argument = g_ascii_strtoull(rest, NULL, 16);
    struct timing_key key = {.timed = TIMED_BLOCKED,
                             .syscall = (int16_t)number,
                             .flags = call->is_32_bit ? TIMING_32_BIT : 0};
    enum object_kind kind = OBJECT_IS_THREAD;
    enum first_argument first = reasons_first_argument(&calls->reasons, calls->machine, &key);
    if (first == ARGUMENT_LOCK) {
        call->object = g_strdup_printf("0x%lx", argument);
    } else if (first == ARGUMENT_DESCRIPTOR) {
        g_autofree char *path =
            g_strdup_printf("/proc/%d/task/%d/fd/%d", call->pid, call->tid, (int)argument);
        call->object = g_file_read_link(path, NULL);
        kind = call->object ? kind_of_link(call->object) : kind;
    }
    call->cause = reasons_judge(&calls->reasons, calls->machine, &key, kind);
}

/* A stopped thread still shows the call that it was in. Yama hides that, but not the function. */
static void read_thread(struct blocked_calls *calls, struct blocked_call *call)
{
    uint64_t from = clock_now();
    struct proc_stat stat;
    if (!proc_stat(call->pid, call->tid, &stat) || (stat.state != 'S' && stat.state != 'D'))
        return;
    g_autofree char *line = proc_read("/proc/%d/task/%d/syscall", call->pid, call->tid);
    if (line && *line && !stat.is_kernel) {
        read_call(calls, call, line);
    } else {
        g_autofree char *function = proc_read("/proc/%d/task/%d/wchan", call->pid, call->tid);
        call->cause = reasons_judge_function(function ?: "");
    }
    call->from = from;
    call->until = clock_now();
}

static void read_batch(struct job *job)
{
    struct blocked_calls *calls = (struct blocked_calls *)job;
    for (size_t i = 0; i < calls->batch->len; i++)
        read_thread(calls, &g_array_index(calls->batch, struct blocked_call, i));
}

static void take_batch(struct job *job)
{
    struct blocked_calls *calls = (struct blocked_calls *)job;
    for (size_t i = 0; i < calls->batch->len; i++) {
        struct blocked_call *call = &g_array_index(calls->batch, struct blocked_call, i);
        if (call->until && calls->listener)
            calls->listener(calls->context, call);
        g_free(call->object);
    }
    g_clear_pointer(&calls->batch, g_array_unref);
}

struct blocked_calls *blocked_calls_new(unsigned machine, blocked_call_listener *listener,
                                        void *context)
{
    struct blocked_calls *calls = g_new0(struct blocked_calls, 1);
    calls->machine = machine;
    calls->listener = listener;
    calls->context = context;
    mailbox_init(&calls->done);
    calls->worker = worker_new("viewer-waits", &calls->done);
    return calls;
}

void blocked_calls_free(struct blocked_calls *calls)
{
    if (!calls || !worker_stop(calls->worker))
        return;
    calls->listener = NULL;
    jobs_finish(&calls->done);
    mailbox_destroy(&calls->done, NULL);
    g_free(calls);
}

bool blocked_calls_are_due(const struct blocked_calls *calls, uint64_t time)
{
    return !calls->batch && time >= calls->sent_at + BETWEEN_BATCHES;
}

void blocked_calls_send(struct blocked_calls *calls, GArray *batch)
{
    assert(!calls->batch && batch->len <= MOST_BLOCKED_CALLS);
    calls->batch = batch;
    calls->sent_at = calls->collect_at = clock_now();
    calls->job = (struct job){.run = read_batch, .finish = take_batch};
    worker_submit(calls->worker, &calls->job);
}

void blocked_calls_collect(struct blocked_calls *calls, uint64_t time)
{
    if (!calls->batch || time < calls->collect_at)
        return;
    calls->collect_at = time + MILLISECOND;
    jobs_finish(&calls->done);
}
