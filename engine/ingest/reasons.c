#include "engine/ingest/reasons.h"

/* What a system call can wait for. */
enum call {
    CALL_NOT_LOOKED_UP,
    CALL_OTHER,
    CALL_FUTEX,
    CALL_FILE_LOCK,
    CALL_LOCK,
    CALL_SLEEP,
    CALL_PAUSE,
    CALL_POLL,
    CALL_EVENT_LOOP,
    CALL_ACCEPT,
    CALL_SOCKET,
    CALL_TRANSFER,
    CALL_FILE_SYNC,
    CALL_SYNC,
    CALL_CHILD,
    CALL_MEMORY,
    CALL_QUEUE,
    CALLS
};

/* poll() and select() are how clients wait for a reply too, so they are no sign of idling. */
static const char *const call_names[CALLS] = {
    [CALL_FUTEX] = " futex futex_wait ",
    [CALL_FILE_LOCK] = " flock fcntl fcntl64 ",
    [CALL_LOCK] = " futex_waitv semop semtimedop ",
    [CALL_SLEEP] = " nanosleep clock_nanosleep ",
    [CALL_PAUSE] = " pause sigsuspend rt_sigsuspend rt_sigtimedwait ",
    [CALL_POLL] = " poll ppoll select _newselect pselect6 io_uring_enter ",
    [CALL_EVENT_LOOP] = " epoll_wait epoll_pwait epoll_pwait2 ",
    [CALL_ACCEPT] = " accept accept4 ",
    [CALL_SOCKET] = " connect recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg ",
    [CALL_TRANSFER] = " read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 ",
    [CALL_FILE_SYNC] = " fsync fdatasync syncfs sync_file_range sync_file_range2 ",
    [CALL_SYNC] = " sync msync io_getevents io_pgetevents ",
    [CALL_CHILD] = " wait4 waitid waitpid vfork clone clone3 ",
    [CALL_MEMORY] = " mmap mmap2 munmap mremap mprotect madvise brk mlock mlock2 mlockall ",
    [CALL_QUEUE] = " msgrcv msgsnd mq_timedreceive mq_timedsend ",
};

static enum call look_up_call(unsigned machine, uint64_t value)
{
    g_autofree char *name = syscall_name(machine, value);
    if (g_str_has_suffix(name, "_time64"))
        name[strlen(name) - strlen("_time64")] = '\0';
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (enum call call = CALL_OTHER + 1; call < CALLS; call++)
        if (strstr(call_names[call], word))
            return call;
    return CALL_OTHER;
}

static enum call call_of(struct reasons *reasons, unsigned machine, const struct timing_key *key)
{
    if (key->syscall < 0 || (size_t)key->syscall >= G_N_ELEMENTS(*reasons->calls))
        return CALL_OTHER;
    bool is_32_bit = key->flags & TIMING_32_BIT;
    uint8_t *call = &reasons->calls[is_32_bit][key->syscall];
    if (*call == CALL_NOT_LOOKED_UP)
        *call = (uint8_t)look_up_call(machine, syscall_value((uint64_t)key->syscall, is_32_bit));
    return *call;
}

/* For a call that says nothing by itself. */
static enum reason reason_of_object(const struct timing_key *key, enum object_kind object)
{
    switch (object) {
    case OBJECT_IS_SOCKET:
    case OBJECT_IS_UNIX_SOCKET:
        return REASON_NETWORK;
    case OBJECT_IS_PIPE:
        return REASON_PIPE;
    default:
        break;
    }
    if (key->waker == OBJECT_DISK)
        return REASON_DISK;
    return key->waker == OBJECT_NETWORK ? REASON_NETWORK : REASON_OTHER;
}

static struct cause cause_of_call(const struct timing_key *key, enum object_kind object,
                                  enum call call)
{
    switch (call) {
    case CALL_FUTEX:
    case CALL_FILE_LOCK:
    case CALL_LOCK:
        return (struct cause){.reason = REASON_LOCK};
    case CALL_SLEEP:
        return (struct cause){.reason = REASON_SLEEP};
    case CALL_PAUSE:
        return (struct cause){.reason = REASON_SLEEP, .is_idle = true};
    case CALL_POLL:
        return (struct cause){.reason = REASON_POLL};
    case CALL_EVENT_LOOP:
        /* Some programs wait there for their locks, and are sent a signal when they have one. */
        return (struct cause){.reason = REASON_POLL, .is_idle = !(key->flags & TIMING_SIGNALLED)};
    case CALL_ACCEPT:
        return (struct cause){.reason = REASON_NETWORK, .is_idle = true};
    case CALL_SOCKET:
        return (struct cause){.reason = REASON_NETWORK};
    case CALL_CHILD:
        return (struct cause){.reason = REASON_CHILD};
    case CALL_QUEUE:
        return (struct cause){.reason = REASON_PIPE};
    default:
        return (struct cause){.reason = reason_of_object(key, object)};
    }
}

struct cause reasons_judge(struct reasons *reasons, unsigned machine, const struct timing_key *key,
                           enum object_kind object)
{
    if (key->timed == TIMED_RUNNABLE)
        return (struct cause){.reason = REASON_CPU};
    if (key->timed == TIMED_THROTTLED)
        return (struct cause){.reason = REASON_THROTTLED};
    if (key->flags & TIMING_STOPPED)
        return (struct cause){.reason = REASON_OTHER};
    if (key->flags & TIMING_KERNEL_IDLE)
        return (struct cause){.reason = REASON_OTHER, .is_idle = true};
    enum call call = call_of(reasons, machine, key);
    if (key->flags & TIMING_IN_FAULT || call == CALL_MEMORY)
        return (struct cause){.reason = REASON_MEMORY};
    if (key->flags & TIMING_KERNEL_LOCK)
        return (struct cause){.reason = REASON_LOCK};
    /* io_uring reports any wait for completions as one for I/O. */
    if ((key->flags & TIMING_IO_WAIT && call != CALL_POLL) || call == CALL_SYNC ||
        call == CALL_FILE_SYNC)
        return (struct cause){.reason = REASON_DISK};
    return cause_of_call(key, object, call);
}

struct cause reasons_judge_function(const char *name)
{
    static const struct {
        const char *prefix;
        struct cause cause;
    } functions[] = {
        {"futex_", {.reason = REASON_LOCK}},
        {"__futex_wait", {.reason = REASON_LOCK}},
        {"locks_lock_", {.reason = REASON_LOCK}},
        {"hrtimer_nanosleep", {.reason = REASON_SLEEP}},
        {"do_nanosleep", {.reason = REASON_SLEEP}},
        {"pipe_", {.reason = REASON_PIPE}},
        {"anon_pipe_", {.reason = REASON_PIPE}},
        {"do_wait", {.reason = REASON_CHILD}},
        {"do_poll", {.reason = REASON_POLL}},
        {"do_select", {.reason = REASON_POLL}},
        {"poll_schedule_timeout", {.reason = REASON_POLL}},
        {"ep_poll", {.reason = REASON_POLL, .is_idle = true}},
        {"do_epoll_wait", {.reason = REASON_POLL, .is_idle = true}},
        {"inet_csk_accept", {.reason = REASON_NETWORK, .is_idle = true}},
        {"sk_wait_data", {.reason = REASON_NETWORK}},
        {"unix_stream_", {.reason = REASON_NETWORK}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_has_prefix(name, functions[i].prefix))
            return functions[i].cause;
    return (struct cause){.reason = REASON_OTHER};
}

enum first_argument reasons_first_argument(struct reasons *reasons, unsigned machine,
                                           const struct timing_key *key)
{
    switch (call_of(reasons, machine, key)) {
    case CALL_FUTEX:
        return ARGUMENT_LOCK;
    case CALL_FILE_LOCK:
    case CALL_ACCEPT:
    case CALL_SOCKET:
    case CALL_TRANSFER:
    case CALL_FILE_SYNC:
        return ARGUMENT_DESCRIPTOR;
    default:
        return ARGUMENT_OTHER;
    }
}
