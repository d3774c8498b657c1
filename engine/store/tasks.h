/* The threads and processes as they are now, and the lasting identities that samples refer to. */
#pragma once

#include "engine/base/table.h"
#include "engine/base/text.h"
#include "engine/model/record.h"
#include "engine/store/identity.h"
#include "engine/store/maps.h"
#include "engine/store/store.h"
#include "symbols/origin.h"

/* A process is its PID, its birth and its exec; the serial number stands for all three. */
struct process {
    /* Each sample reads these. */
    int32_t pid;
    unsigned changes; /* of its name, cgroup or user */
    bool is_32_bit;
    bool is_replaced; /* by another with its PID */
    struct maps *maps;
    uint64_t cgroup_trusted_until;
    struct identity *identity;

    unsigned threads;         /* it lives as long as any does */
    unsigned running_threads; /* those of them that have not exited */
    uint64_t serial;
    uint64_t since; /* its birth or exec, or 0 when that was before the run */
    struct text *name;
    struct text *cgroup;     /* or NULL */
    unsigned cgroup_moves;   /* since it was first looked up */
    bool cgroup_is_expected; /* that first lookup is under way */
    bool cgroup_is_unsure;   /* it was inherited from a process that had yet to learn its own */
    bool is_recorded;        /* it is known from a file */
    bool is_described;       /* to a recorder */
    bool has_recorded_maps;  /* the recorder has written all of its mappings */
    uint32_t program;        /* the module that it runs */
    uint64_t born;           /* as in struct process_ref */
    int32_t ancestors[ANCESTORS];
    struct runtime *runtime; /* or NULL */
    struct jit *jit;         /* or NULL */
    const char *jit_remedy;  /* or NULL */
};

struct thread {
    struct process *process;
    uint32_t task; /* 0 until sampled under its present name */
    int32_t tid;
    unsigned named_at;     /* the process's `changes` when `task` was made */
    uint64_t described_as; /* the id of the name that a recorder knows */
    uint64_t serial;
    uint64_t born;      /* or 0 when that was not seen */
    uint64_t last_seen; /* the time of its last record other than a sample */
    uint64_t exited;    /* or 0 */
    GList in_exited;    /* its place among those that have */
    struct text *name;

    GPtrArray *tracked; /* what each tracker keeps of it; or NULL */
    GArray *sites;      /* the stacks that stand for what the kernel has timed; or NULL */
};

/* A thread under one name. The first five members are the key. */
struct task {
    uint64_t thread_serial, name_id, process_name_id;
    uint32_t cgroup_moves, user_changes; /* the process's, and its identity's */
    uint64_t process_serial;
    int32_t pid, tid;
    struct text *name, *process_name;
    struct text *cgroup, *cgroup_unit; /* or NULL */
    struct identity *identity;         /* or NULL */
    struct text *host;
};

struct named_task {
    uint64_t thread_serial, process_serial;
    int32_t pid, tid;
    const char *name, *process_name, *cgroup;
    struct identity *identity; /* or NULL */
    uint32_t user_changes;
    struct text *host; /* or NULL for the source's own */
};

enum { RECENT_THREADS = 64 * 1024 };

struct tasks {
    GHashTable *threads, *processes; /* by id */
    GQueue exited;                   /* threads, oldest first */
    struct table table;              /* struct task */
    GArray *stand_ins;      /* what thinning has put in place of tasks, since the last sweep */
    struct thread **recent; /* the last one looked up, by the low bits of its tid */
    GHashTable *unsettled;  /* by process serial: the ids of tasks whose cgroup is expected */
    uint64_t serials;
    size_t unforgotten; /* how many threads tasks_forget_unnamed() last left */
    bool are_recorded;
    struct text *host;    /* of tasks that name none; or NULL */
    uint64_t boot_offset; /* CLOCK_BOOTTIME less the records' clock */
};

/* Starts with no threads, processes or tasks. */
void tasks_init(struct tasks *tasks);
/* Frees every thread, process and task. */
void tasks_destroy(struct tasks *tasks);

/*
 * Returns the thread that a record is about. If it is new, or its ids now mean another, it is made,
 * with its process if need be. `tasks` owns it, and any later record may replace it.
 */
struct thread *tasks_thread(struct tasks *tasks, const struct record *record);
/* As tasks_task_of(), without trying the task that the thread last had. */
uint32_t tasks_intern(struct tasks *tasks, struct thread *thread);
/*
 * Returns the id of a task that no thread stands behind, and adds it if it is new. The names are
 * copied, and made safe to print.
 */
uint32_t tasks_intern_named(struct tasks *tasks, const struct named_task *named);
/* Takes references to the texts and the identity of a task that has been copied. */
void task_hold(struct task *task);
/* Drops the references of a struct task to its texts and its identity. */
void task_release(void *task);

/*
 * Adds the child as a thread of the parent's process, or of a new process that shares its mappings.
 * This and the next three may be given the same record twice.
 */
void tasks_fork(struct tasks *tasks, const struct thread *parent, const struct record *child);
/* Replaces the process with one that has no mappings yet, and keeps its cgroup and ancestors. */
void tasks_exec(struct tasks *tasks, const struct task_record *exec);
/*
 * Names a thread, and its process too if it is the first thread. Earlier samples keep the old name.
 */
void tasks_name(struct tasks *tasks, const struct task_record *named);
/* Marks the thread as exited, if it is known. tasks_free_exited() frees it later. */
void tasks_exit(struct tasks *tasks, const struct record *exit);
/* Takes back an exit that turned out to be none. */
void tasks_revive(struct tasks *tasks, struct thread *thread);
/* Treats threads that were last seen before `time` as having exited then. */
void tasks_exit_unseen(struct tasks *tasks, uint64_t time);
/* Forgets threads that exited before `time`. Samples can follow an exit, so not at once. */
void tasks_free_exited(struct tasks *tasks, uint64_t time);

/*
 * A file may have samples of threads and nothing else about them, not even their exits. Whenever
 * there are many, this forgets them, which changes no row.
 */
void tasks_forget_unnamed(struct tasks *tasks);
/* Whether `pid` is still the process with that serial number, and some thread of it is kept. */
bool tasks_process_lives(const struct tasks *tasks, int32_t pid, uint64_t serial);
/* The process that has the PID now, or NULL. */
struct process *tasks_find_process(const struct tasks *tasks, int32_t pid);

/* Takes in what /proc said of a process, which may be gone by now. */
void tasks_take_reading(struct tasks *tasks, struct identity *identity,
                        const struct process_record *reading);
/* Links each process to its parent, if a scan of /proc came to the child first. */
void tasks_link_parents(struct tasks *tasks);

/* Says that the process's cgroup is being looked up for the first time. Its samples do not wait. */
void tasks_expect_cgroup(struct tasks *tasks, struct process *process);
/*
 * Gives the answer to that process, which may be gone, and to the tasks that it has had meanwhile.
 * With NULL they keep the cgroup that they have.
 */
void tasks_settle_cgroup(struct tasks *tasks, int32_t pid, uint64_t serial, struct text *cgroup);
/* Takes over `cgroup`, which holds for the process's samples from now on. */
void process_move(struct process *process, struct text *cgroup);

/* What another thread needs to find the process's files in /proc. `mapping` may be NULL. */
struct process_ref thread_process_ref(const struct thread *thread, const struct mapping *mapping);

/* Sets `used[module]` for every module that some process has mapped. */
void tasks_mark_modules(const struct tasks *tasks, bool *used);
/* Gives tasks their new ids, as table_compact() does. */
void tasks_compact(struct tasks *tasks, const uint32_t *new_ids);

/* The place for `tid` in the cache of threads. It may hold NULL, or another thread. */
static inline struct thread **tasks_recent(struct tasks *tasks, int32_t tid)
{
    return &tasks->recent[(uint32_t)tid % RECENT_THREADS];
}

/* The id of the thread's task under its present names and cgroup. It is added if it is new. */
static inline uint32_t tasks_task_of(struct tasks *tasks, struct thread *thread)
{
    return thread->task && thread->named_at == thread->process->changes
               ? thread->task
               : tasks_intern(tasks, thread);
}

/* The task with this id, valid until the next is added. */
static inline const struct task *tasks_at(const struct tasks *tasks, uint32_t id)
{
    return table_at(&tasks->table, id);
}

#define FOR_EACH_THREAD(thread, tasks)                                                             \
    GHashTableIter iterator;                                                                       \
    g_hash_table_iter_init(&iterator, (tasks)->threads);                                           \
    for (struct thread * (thread); g_hash_table_iter_next(&iterator, NULL, (void **)&(thread));)
