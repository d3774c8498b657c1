/* Facts about tasks and settings, from /proc. A task can vanish at any moment; that is no error. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* kernel_read() of a formatted path. */
char *proc_read(const char *format, ...) G_GNUC_PRINTF(1, 2);
/*
 * The value of a sysctl such as "kernel/perf_event_paranoid", or `otherwise` if it is unreadable.
 */
long proc_setting(const char *name, long otherwise);
/* The number after "FIELD:" in a thread's status, or -1. */
long proc_status_field(int32_t tid, const char *field);

/* Returns an empty list of ids, a GArray of int32_t. The caller frees this and the lists below. */
GArray *ids_new(void);
/* The id at `index`, which must be below the list's length. */
static inline int32_t ids_at(const GArray *ids, size_t index)
{
    return g_array_index(ids, int32_t, index);
}

/* The ids of all processes that viewer can see. */
GArray *proc_processes(void);
/* The ids of a process's threads; none if it is gone. */
GArray *proc_threads(int32_t pid);
/* The thread's name, or NULL. Free it with g_free(). */
char *proc_name(int32_t pid, int32_t tid);
/* The id that a thread has in its own PID namespace, or 0. */
int32_t proc_own_tid(int32_t tid);
/* False if /proc was mounted for another PID namespace, where ids stand for other processes. */
bool proc_has_our_ids(void);
/* The effective user, or -1. */
int64_t proc_owner(int32_t pid);

/* Whether it is another user's, has changed its user, or has asked not to be traced. */
bool proc_forbids_tracing(int32_t pid);

struct proc_stat {
    char state;
    bool is_kernel; /* so it is a single thread, and has no mappings */
    int32_t parent;
    unsigned cpu; /* that it last ran on */
    uint64_t cpu_ticks;
    uint64_t user_ticks;     /* those of them outside the kernel */
    uint64_t children_ticks; /* of the children that it has waited for */
    uint64_t born;           /* nanoseconds since boot */
    uint64_t resident_bytes;
};

enum { WHOLE_PROCESS = 0 };

/* Reads a thread's line in /proc, or that of the WHOLE_PROCESS. False when it is gone. */
bool proc_stat(int32_t pid, int32_t tid, struct proc_stat *stat);
/* How often the thread has been given a CPU, or 0 if the kernel does not tell. */
uint64_t proc_turns_on_cpu(int32_t pid, int32_t tid);
/* Whether the thread exists and has not exited. A sleeping one counts, and a zombie does not. */
bool proc_thread_runs(int32_t tid);
/* A process lives until its last thread ends, whatever became of the first. */
bool proc_process_runs(int32_t pid);
