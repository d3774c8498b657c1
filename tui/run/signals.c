#include "tui/run/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/worker.h"

#define THREAD_NAME "viewer-signals"
#define TICK (250 * MILLISECOND)
/* `timeout` and `sudo` pass one signal on twice. */
#define SAME_REQUEST (100 * MILLISECOND)

enum {
    MOST_REQUESTS = 3,
    TICKS_TO_HURRY = 6,
    TICKS_TO_GIVE_UP = 10,
    /* A large file takes a while to reach a slow disk, and giving up would lose it. */
    TICKS_ON_DISK = 80,
};

static struct {
    sigset_t caught, for_front_end;
    struct mailbox mailbox;
    /* These two are plain facts for the signal thread: neither publishes any other memory. */
    atomic_bool is_deferred;
    _Atomic pid_t command;
    pthread_mutex_t lock; /* of `engine` */
    struct engine *engine;
} signals = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What has happened since viewer was asked to end. */
struct shutdown {
    int signal; /* 0 until then */
    unsigned requests;
    uint64_t requested_at;
    long sleeps;
    unsigned still_ticks, disk_ticks;
};

static struct terminal_hooks terminal;

void signals_set_terminal(struct terminal_hooks hooks)
{
    terminal = hooks;
}

void signals_clean_up(void)
{
    pid_t command = atomic_load(&signals.command);
    if (command)
        kill(command, SIGTERM);
    if (terminal.restore)
        terminal.restore();
}

/* Cleaning up writes to the terminal, which can block, so a timer sends the signal in any case. */
static void die_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = clock_timespec(TICK)}, NULL);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    signals_clean_up();
    raise(number);
}

/* What the threads that work for the front end are doing. */
struct activity {
    long sleeps; /* how many times they have gone to sleep */
    bool is_running, is_on_disk;
};

static void add_activity(struct activity *activity, const char *status)
{
    static const char sleeps[] = "\nvoluntary_ctxt_switches:";
    const char *count = strstr(status, sleeps);
    if (count)
        activity->sleeps += strtol(count + strlen(sleeps), NULL, 10);
    activity->is_running |= strstr(status, "\nState:\tR") != NULL;
    activity->is_on_disk |= strstr(status, "\nState:\tD") != NULL;
}

/* Only our own threads count. One that a library has started may wake by a timer for ever. */
static struct activity read_activity(void)
{
    struct activity activity = {0};
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    g_autofree char *main_tid = g_file_read_link("/proc/self", NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
        g_autofree char *path = g_strdup_printf("/proc/self/task/%s/status", tid);
        g_autofree char *status = NULL;
        if (!g_file_get_contents(path, &status, NULL, NULL))
            continue;
        bool is_ours = !g_strcmp0(tid, main_tid) || g_str_has_prefix(status, "Name:\tviewer-");
        if (is_ours && !g_str_has_prefix(status, "Name:\t" THREAD_NAME))
            add_activity(&activity, status);
    }
    return activity;
}

static void watch_shutdown(struct shutdown *shutdown)
{
    pthread_mutex_lock(&signals.lock);
    if (signals.engine && !shutdown->sleeps)
        engine_stop(signals.engine);
    pthread_mutex_unlock(&signals.lock);

    struct activity activity = read_activity();
    if (activity.sleeps != shutdown->sleeps || activity.is_running) {
        shutdown->sleeps = activity.sleeps;
        shutdown->still_ticks = shutdown->disk_ticks = 0;
        return;
    }
    if (activity.is_on_disk && ++shutdown->disk_ticks < TICKS_ON_DISK)
        return;
    shutdown->still_ticks++;
    if (shutdown->still_ticks == TICKS_TO_HURRY) {
        /* A second request makes a report go without the names that it is waiting for. */
        mailbox_post(&signals.mailbox, GINT_TO_POINTER(shutdown->signal));
        if (terminal.unblock)
            terminal.unblock();
    } else if (shutdown->still_ticks == TICKS_TO_GIVE_UP) {
        die_of(shutdown->signal);
    }
}

static void receive(struct shutdown *shutdown, int number)
{
    if (number == SIGINT || number == SIGTERM || number == SIGHUP) {
        shutdown->signal = number;
        if (clock_now() >= shutdown->requested_at + SAME_REQUEST) {
            shutdown->requests++;
            shutdown->requested_at = clock_now();
        }
        if (!atomic_load(&signals.is_deferred) || shutdown->requests == MOST_REQUESTS)
            die_of(number);
    } else if (!sigismember(&signals.for_front_end, number)) {
        die_of(number);
    }
    mailbox_post(&signals.mailbox, GINT_TO_POINTER(number));
}

static _Noreturn void *receive_signals(void *unused G_GNUC_UNUSED)
{
    const struct timespec tick = clock_timespec(TICK);
    for (struct shutdown shutdown = {0};;) {
        int number = sigtimedwait(&signals.caught, NULL, shutdown.signal ? &tick : NULL);
        if (number > 0)
            receive(&shutdown, number);
        else if (shutdown.signal)
            watch_shutdown(&shutdown);
    }
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_start(const int *wanted)
{
    static const int fatal[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigemptyset(&signals.for_front_end);
    sigaddset(&signals.for_front_end, SIGINT);
    sigaddset(&signals.for_front_end, SIGTERM);
    sigaddset(&signals.for_front_end, SIGCHLD);
    for (; *wanted; wanted++)
        sigaddset(&signals.for_front_end, *wanted);
    signals.caught = signals.for_front_end;
    /* A blocked signal arrives even if it is ignored, and a report under nohup must go on. */
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        if (!is_ignored(fatal[i]))
            sigaddset(&signals.caught, fatal[i]);
    pthread_sigmask(SIG_BLOCK, &signals.caught, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    mailbox_init(&signals.mailbox);
    pthread_detach(thread_start(THREAD_NAME, receive_signals, NULL));
}

void signals_defer(void)
{
    atomic_store(&signals.is_deferred, true);
}

void signals_set_engine(struct engine *engine)
{
    pthread_mutex_lock(&signals.lock);
    signals.engine = engine;
    pthread_mutex_unlock(&signals.lock);
}

void signals_set_command(pid_t pid)
{
    atomic_store(&signals.command, pid);
}

int signals_bell(void)
{
    return signals.mailbox.bell;
}

int signals_take(void)
{
    return GPOINTER_TO_INT(mailbox_take(&signals.mailbox));
}
