#include "engine/query/wait_rules.h"

#include <pthread.h>

#include "engine/store/stack_view.h"

/* What it means that a function is on the stack of a wait. The innermost that decides wins. */
enum meaning {
    NOTHING,
    IDLES,        /* all that waits in it, but for locks, waits for work */
    LOCKS,        /* it takes a lock */
    NAMES_LOCK,   /* a lock that is taken in it is its `object` */
    SLEEPS,       /* it waits for a time to pass */
    STALLS,       /* it is no event loop, unless a caller idles */
    CONDITION,    /* it waits for a condition, which may or may not be work */
    WORKERS_LOOP, /* a condition that it waits for itself is work */
    STARTS,       /* it calls a thread's own function, which counts as such a loop */
    PASSES_ON,    /* it is a library's step between those */
    FORKS,        /* it idles in a loop close by, and its children go on from there */
};

/* A name that ends in a star stands for all that begin so. The first that matches holds. */
static const struct rule {
    const char *function;
    enum meaning meaning;
    const char *object;
} table[] = {
    {"", NOTHING, NULL},

    /* C and C++ */
    {"pthread_mutex_lock*", LOCKS, NULL},
    {"pthread_mutex_timedlock*", LOCKS, NULL},
    {"pthread_mutex_cond_lock*", LOCKS, NULL},
    {"pthread_rwlock_*", LOCKS, NULL},
    {"lll_lock_wait*", LOCKS, NULL},
    {"pthread_cond_*", CONDITION, NULL},
    {"sem_wait*", CONDITION, NULL},
    {"sem_timedwait*", CONDITION, NULL},
    {"sem_clockwait*", CONDITION, NULL},
    {"new_sem_wait*", CONDITION, NULL},
    {"cnd_*", CONDITION, NULL},
    {"std::condition_variable*", CONDITION, NULL},
    {"g_cond_wait*", CONDITION, NULL},
    {"pthread_join*", IDLES, NULL},
    {"pthread_clockjoin*", IDLES, NULL},
    {"start_thread", STARTS, NULL},
    {"execute_native_thread_routine", PASSES_ON, NULL},
    {"std::thread::_State_impl*", PASSES_ON, NULL},
    {"libstdc++.so*", PASSES_ON, NULL},
    {"g_thread_proxy", PASSES_ON, NULL},
    {"g_async_queue_pop*", IDLES, NULL},
    {"g_async_queue_timeout_pop*", IDLES, NULL},
    {"g_poll", IDLES, NULL},
    {"background_thread_sleep", IDLES, NULL}, /* jemalloc's */

    /* libuv and Node.js */
    {"uv_cond_*", CONDITION, NULL},
    {"uv_sem_wait", CONDITION, NULL},
    {"node::TaskQueue<v8::Task>::BlockingPop*", IDLES, NULL},
    {"node::SyncProcessRunner::Run*", STALLS, NULL},

    /* nginx */
    {"ngx_shmtx_lock", LOCKS, NULL},
    {"ngx_thread_cond_wait", IDLES, NULL},

    /* Java */
    {"ObjectMonitor::enter*", LOCKS, "Java monitor"},
    {"ObjectMonitor::EnterI*", LOCKS, "Java monitor"},
    {"ObjectMonitor::ReenterI*", LOCKS, "Java monitor"},
    {"ObjectMonitor::reenter*", LOCKS, "Java monitor"},
    {"SafepointSynchronize::block*", LOCKS, "safepoint"},
    {"java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire", LOCKS, "Java lock"},
    {"java.util.concurrent.locks.AbstractQueuedSynchronizer.acquireQueued", LOCKS, "Java lock"},
    {"java.util.concurrent.locks.AbstractQueuedLongSynchronizer.acquire", LOCKS, "Java lock"},
    {"java.util.concurrent.CountDownLatch.await", NAMES_LOCK, "Java latch"},
    {"JVM_Sleep*", SLEEPS, NULL},
    {"java.util.concurrent.ThreadPoolExecutor.getTask", IDLES, NULL},
    {"java.util.concurrent.ForkJoinPool.awaitWork", IDLES, NULL},
    {"java.lang.ref.ReferenceQueue.remove*", IDLES, NULL},
    {"java.lang.Object.wait*", CONDITION, NULL},
    {"java.util.TimerThread.mainLoop", WORKERS_LOOP, NULL},
    {"java.lang.Thread.join", IDLES, NULL},
    {"JVM_WaitForReferencePendingList", IDLES, NULL},
    {"Threads::destroy_vm*", IDLES, NULL},
    {"CompileQueue::get*", IDLES, NULL},
    {"VMThread::wait_for_operation*", IDLES, NULL},
    {"WatcherThread::*", IDLES, NULL},
    {"GangWorker::*", IDLES, NULL},
    {"WorkerThread::run*", IDLES, NULL},
    {"ConcurrentGCThread::run*", IDLES, NULL},
    {"ServiceThread::*", IDLES, NULL},
    {"NotificationThread::*", IDLES, NULL},
    {"MonitorDeflationThread::*", IDLES, NULL},
    {"NMethodSweeper::sweeper_loop*", IDLES, NULL},
    {"os::signal_wait*", IDLES, NULL},
    {"signal_thread_entry*", IDLES, NULL},

    /* Go */
    {"runtime.lock2", LOCKS, NULL},
    {"runtime.notesleep", IDLES, NULL},
    {"runtime.notetsleep*", IDLES, NULL},
    {"runtime.netpoll", IDLES, NULL},
    {"runtime.sysmon", IDLES, NULL},

    /* Python */
    {"take_gil*", LOCKS, "GIL"},
    {"PyEval_RestoreThread", LOCKS, "GIL"},
    {"PyEval_AcquireThread", LOCKS, "GIL"},
    {"Queue.get", IDLES, NULL},
    {"Thread.join", IDLES, NULL},
    {"_queue_SimpleQueue_get*", IDLES, NULL},
    {"_queue.cpython*", IDLES, NULL},

    /* Rust */
    {"std::sys::sync::mutex::*", LOCKS, NULL},
    {"std::sys::sync::rwlock::*", LOCKS, NULL},
    {"parking_lot::raw_mutex::*", LOCKS, NULL},
    {"parking_lot::raw_rwlock::*", LOCKS, NULL},
    {"std::sys::sync::condvar::*", CONDITION, NULL},
    {"parking_lot::condvar::*", CONDITION, NULL},
    {"tokio::runtime::scheduler::multi_thread::worker::Context::park*", IDLES, NULL},
    {"tokio::runtime::scheduler::multi_thread::park::*", IDLES, NULL},
    {"tokio::runtime::park::*", IDLES, NULL},
    {"tokio::runtime::blocking::pool::Inner::run", WORKERS_LOOP, NULL},
    {"rayon_core::sleep::Sleep::sleep", IDLES, NULL},

    /* PostgreSQL, where nearly every wait is an epoll_wait */
    {"ProcSleep", LOCKS, "SQL lock"},
    {"XactLockTableWait", NAMES_LOCK, "row lock"},
    {"LockTuple", NAMES_LOCK, "row lock queue"},
    {"LockRelation*", NAMES_LOCK, "table lock"},
    {"pg_advisory_*", NAMES_LOCK, "advisory lock"},
    {"LWLockAcquire*", LOCKS, "LWLock"},
    {"LWLockWaitForVar", LOCKS, "LWLock"},
    {"XLogFlush", NAMES_LOCK, "WAL lock"},
    {"pg_sleep", SLEEPS, NULL},
    {"WaitEventSetWait", STALLS, NULL},
    {"secure_read", IDLES, NULL},
    {"WalWriterMain", IDLES, NULL},
    {"BackgroundWriterMain", IDLES, NULL},
    {"CheckpointerMain", IDLES, NULL},
    {"AutoVacLauncherMain", IDLES, NULL},
    {"StartAutoVacLauncher", IDLES, NULL},
    {"ApplyLauncherMain", IDLES, NULL},
    {"PgArchiverMain", IDLES, NULL},
    {"SysLoggerMain", IDLES, NULL},
    {"WalSndWait*", IDLES, NULL},
    {"PostmasterMain", FORKS, NULL},
};

enum { RULES = G_N_ELEMENTS(table) };
static_assert(RULES < UINT8_MAX, "a rule's number and 1 fit in a byte");

static struct text *objects[RULES];

static void make_objects(void)
{
    for (size_t rule = 0; rule < RULES; rule++)
        objects[rule] = table[rule].object ? text_new(table[rule].object) : NULL;
}

static bool matches(const char *pattern, const char *name)
{
    while (*pattern && *pattern == *name) {
        pattern++;
        name++;
    }
    return *pattern == '*' || (!*pattern && !*name);
}

/* The C library has each function under several names, such as __GI___pthread_cond_wait. */
static const char *without_aliasing(const char *name)
{
    if (!g_str_has_prefix(name, "__"))
        return name;
    name += g_str_has_prefix(name, "__GI_") ? strlen("__GI_") : 0;
    return name + strspn(name, "_");
}

static size_t find_rule(const struct frame *frame)
{
    const char *name = without_aliasing(frame->naming.symbol->chars);
    for (size_t rule = 1; frame->kind != CODE_KERNEL && rule < RULES; rule++)
        if (matches(table[rule].function, name))
            return rule;
    return 0;
}

static size_t rule_of(struct wait_rules *rules, const struct stacks *stacks, uint32_t frame)
{
    if (!rules->rule_of_frame[frame])
        rules->rule_of_frame[frame] = (uint8_t)(find_rule(stacks_frame(stacks, frame)) + 1);
    return rules->rule_of_frame[frame] - 1U;
}

static struct wait_verdict judge(struct wait_rules *rules, const struct stacks *stacks,
                                 struct callchain at)
{
    enum { CLOSE_BY = 4 };
    struct wait_verdict verdict = {0};
    int depth = 0;            /* in user code */
    int since_condition = -1; /* the program's own functions since then */
    do {
        size_t rule = rule_of(rules, stacks, at.frame);
        enum meaning meaning = table[rule].meaning;
        bool is_lock = verdict.sort == WAIT_LOCK;
        bool is_in_loop = (meaning == WORKERS_LOOP && since_condition == 0) ||
                          (meaning == STARTS && since_condition == 1);
        is_in_loop |= meaning == FORKS && depth <= CLOSE_BY;
        depth += stacks_frame(stacks, at.frame)->kind != CODE_KERNEL;
        if (meaning == LOCKS || (meaning == NAMES_LOCK && is_lock))
            verdict = (struct wait_verdict){WAIT_LOCK, objects[rule] ?: verdict.object};
        else if ((meaning == IDLES || is_in_loop) && !is_lock)
            return (struct wait_verdict){.sort = WAIT_IDLE};
        else if (meaning == SLEEPS && !is_lock)
            return (struct wait_verdict){.sort = WAIT_SLEEP};
        else if (meaning == STALLS && !is_lock)
            verdict.sort = WAIT_STALL;
        else if (meaning == CONDITION)
            since_condition = 0;
        else if (meaning == NOTHING && since_condition >= 0)
            since_condition += !stacks_frame(stacks, at.frame)->is_machinery;
    } while (stack_view_step_out(stacks, STACK_VIEW_WHOLE, &at));
    return verdict;
}

/* The first member is the key. */
struct judged_stack {
    struct callchain callchain;
    bool is_judged;
    struct wait_verdict verdict;
};

struct wait_verdict wait_rules_judge(struct wait_rules *rules, const struct stacks *stacks,
                                     struct callchain callchain)
{
    if (!callchain.frame)
        return (struct wait_verdict){0};
    if (!rules->rule_of_frame) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, make_objects);
        rules->rule_of_frame = g_new0(uint8_t, stacks->frames.limit);
        table_init(&rules->by_stack, sizeof callchain, sizeof(struct judged_stack));
    }
    struct judged_stack *judged = table_entry(&rules->by_stack, &callchain, sizeof callchain);
    if (!judged->is_judged)
        judged->verdict = judge(rules, stacks, callchain);
    judged->is_judged = true;
    return judged->verdict;
}

void wait_rules_destroy(struct wait_rules *rules)
{
    if (rules->rule_of_frame)
        table_destroy(&rules->by_stack);
    g_free(rules->rule_of_frame);
}
