/*
 * `waits SCENE SECONDS [PATH]` plants a fault. It prints "ready", and at the end a line for each of
 * its named threads: the name, the id, and the nanoseconds that the thread lived, was blocked in
 * the call that the scene is about, and was runnable.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/opaque.h"

enum { MILLISECOND = 1000000, MOST_THREADS = 8 };

static long deadline;
static const char *path;
static pthread_t threads[MOST_THREADS];
static int thread_count;
static __thread long blocked;

static void must(bool holds)
{
    if (!holds)
        abort();
}

static long time_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static bool goes_on(void)
{
    return time_on(CLOCK_MONOTONIC) < deadline;
}

static long time_runnable(void)
{
    char text[96] = "", *rest;
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    must(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    strtol(text, &rest, 10);
    return strtol(rest, NULL, 10);
}

/* A clock that goes only while the thread neither runs nor is runnable. */
static long time_blocked(void)
{
    for (;;) {
        long runnable = time_runnable();
        long off_cpu = time_on(CLOCK_MONOTONIC) - time_on(CLOCK_THREAD_CPUTIME_ID);
        if (time_runnable() == runnable)
            return off_cpu - runnable;
    }
}

#define MEASURED(call) (blocked -= time_blocked(), must(call), blocked += time_blocked())

OPAQUE static void rest(int milliseconds)
{
    must(usleep((unsigned)milliseconds * 1000) == 0);
}

OPAQUE static void compute(int milliseconds)
{
    long end = time_on(CLOCK_THREAD_CPUTIME_ID) + (long)milliseconds * MILLISECOND;
    while (time_on(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 20000;)
            i = i + 1;
}

struct role {
    const char *name;
    void (*round)(void);
};

static void *play(void *argument)
{
    const struct role *role = argument;
    prctl(PR_SET_NAME, role->name);
    long start = time_on(CLOCK_MONOTONIC);
    while (goes_on())
        role->round();
    dprintf(STDOUT_FILENO, "%s %d %ld %ld %ld\n", role->name, gettid(),
            time_on(CLOCK_MONOTONIC) - start, blocked, time_runnable());
    return NULL;
}

static void start_thread(const char *name, void (*round)(void))
{
    static struct role roles[MOST_THREADS];
    roles[thread_count] = (struct role){name, round};
    must(pthread_create(&threads[thread_count], NULL, play, &roles[thread_count]) == 0);
    thread_count++;
}

/* A server's round ends only with a request, so a server is killed when the scene ends. */
static void start_server(const char *name, void (*round)(void))
{
    pid_t child = fork();
    must(child >= 0);
    if (child > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    for (;;)
        round();
}

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, audit_lock = PTHREAD_MUTEX_INITIALIZER;

OPAQUE static void hold_across_sleep(void)
{
    pthread_mutex_lock(&ledger_lock);
    MEASURED(usleep(30000) == 0);
    pthread_mutex_unlock(&ledger_lock);
    MEASURED(usleep(10000) == 0);
}

OPAQUE static void want_lock(void)
{
    MEASURED(pthread_mutex_lock(&ledger_lock) == 0);
    pthread_mutex_unlock(&ledger_lock);
    rest(5);
}

static void lock_scene(void)
{
    start_thread("holder", hold_across_sleep);
    start_thread("victim", want_lock);
}

struct channel {
    int requests[2], replies[2];
};

static struct channel to_middle, to_back;

OPAQUE static bool ask(const struct channel *channel)
{
    char byte = 0;
    return write(channel->requests[1], &byte, 1) == 1 && read(channel->replies[0], &byte, 1) == 1;
}

OPAQUE static void serve_back(void)
{
    char byte;
    must(read(to_back.requests[0], &byte, 1) == 1);
    rest(20);
    must(write(to_back.replies[1], &byte, 1) == 1);
}

OPAQUE static void serve_middle(void)
{
    char byte;
    must(read(to_middle.requests[0], &byte, 1) == 1 && ask(&to_back));
    must(write(to_middle.replies[1], &byte, 1) == 1);
}

OPAQUE static void ask_middle(void)
{
    MEASURED(ask(&to_middle));
    rest(5);
}

static void chain_scene(void)
{
    must(pipe(to_middle.requests) == 0 && pipe(to_middle.replies) == 0);
    must(pipe(to_back.requests) == 0 && pipe(to_back.replies) == 0);
    start_server("back", serve_back);
    start_server("middle", serve_middle);
    start_thread("front", ask_middle);
}

static void spin(void)
{
    compute(1);
}

OPAQUE static void work_and_rest(void)
{
    compute(10);
    MEASURED(usleep(2000) == 0);
}

static void hog_scene(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((unsigned)sched_getcpu(), &here);
    must(sched_setaffinity(0, sizeof here, &here) == 0);
    start_thread("hog", spin);
    start_thread("victim", work_and_rest);
}

/* PATH is the cgroup.procs of a cgroup with a quota. */
static void throttled_scene(void)
{
    int fd = open(path, O_WRONLY);
    must(write(fd, "0", 1) == 1);
    close(fd);
    start_thread("victim", spin);
}

OPAQUE static void commit(void)
{
    static char block[1 << 20] = "data";
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    must(write(fd, block, sizeof block) == sizeof block);
    MEASURED(fsync(fd) == 0);
    close(fd);
    rest(2);
}

/* PATH is the file to write. */
static void fsync_scene(void)
{
    start_thread("victim", commit);
}

static int client, server;

OPAQUE static void answer_slowly(void)
{
    char byte;
    if (read(server, &byte, 1) != 1)
        _exit(0);
    rest(20);
    must(write(server, &byte, 1) == 1);
}

OPAQUE static void ask_peer(void)
{
    char byte = 0;
    MEASURED(write(client, &byte, 1) == 1 && read(client, &byte, 1) == 1);
    rest(5);
}

static void peer_scene(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
    must(getsockname(listener, (void *)&address, &size) == 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    must(connect(client, (void *)&address, size) == 0);
    server = accept(listener, NULL, NULL);
    dprintf(STDOUT_FILENO, "port %d\n", ntohs(address.sin_port));
    start_server("peer", answer_slowly);
    start_thread("victim", ask_peer);
}

static void write_to(const char *name, int times)
{
    char whole[4096];
    snprintf(whole, sizeof whole, "%s/%s", path, name);
    int fd = open(whole, O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < times; i++)
        must(write(fd, "0123456789", 10) == 10);
    close(fd);
}

OPAQUE static void write_both(void)
{
    write_to("first", 3);
    write_to("second", 1);
    rest(1);
}

/* Two files in the folder PATH take turns with one descriptor. The first gets 75% of the bytes. */
static void reuse_scene(void)
{
    start_thread("victim", write_both);
}

OPAQUE static void await_work(void)
{
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    const struct timespec end = {deadline / 1000 / MILLISECOND, deadline % (1000L * MILLISECOND)};
    pthread_mutex_lock(&queue_lock);
    MEASURED(pthread_cond_clockwait(&has_work, &queue_lock, CLOCK_MONOTONIC, &end) != EINVAL);
    pthread_mutex_unlock(&queue_lock);
}

static void pool_scene(void)
{
    for (int i = 0; i < 4; i++)
        start_thread("worker", await_work);
}

OPAQUE static void await_events(void)
{
    int poller = epoll_create1(0);
    MEASURED(epoll_wait(poller, &(struct epoll_event){0}, 1, 100) <= 0);
    close(poller);
}

static void epoll_scene(void)
{
    start_thread("loop", await_events);
}

static int nap_and_exit(void *unused __attribute__((unused)))
{
    return usleep(20000);
}

/* As vfork() does, but the child has a stack of its own. */
OPAQUE static void spawn_slowly(void)
{
    static _Alignas(16) char stack[64 * 1024];
    MEASURED(clone(nap_and_exit, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
    MEASURED(wait(NULL) > 0);
}

static void spawn_scene(void)
{
    start_thread("victim", spawn_slowly);
}

static pthread_barrier_t both_hold_one;

OPAQUE static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    must(pthread_mutex_lock(second) == 0);
}

OPAQUE static void ledger_then_audit(void)
{
    take_both(&ledger_lock, &audit_lock);
    abort();
}

OPAQUE static void audit_then_ledger(void)
{
    take_both(&audit_lock, &ledger_lock);
    abort();
}

/* Its threads never end, and so print nothing. */
static void deadlock_scene(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start_thread("left", ledger_then_audit);
    start_thread("right", audit_then_ledger);
    thread_count = 0;
}

static const struct role scenes[] = {
    {"lock", lock_scene},           {"chain", chain_scene}, {"hog", hog_scene},
    {"throttled", throttled_scene}, {"fsync", fsync_scene}, {"peer", peer_scene},
    {"reuse", reuse_scene},         {"pool", pool_scene},   {"epoll", epoll_scene},
    {"deadlock", deadlock_scene},   {"spawn", spawn_scene},
};

int main(int count, char **arguments)
{
    must(count >= 3);
    deadline = time_on(CLOCK_MONOTONIC) + (long)(strtod(arguments[2], NULL) * 1e9);
    path = count > 3 ? arguments[3] : "";
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, arguments[1]) != 0)
            continue;
        scenes[i].round();
        dprintf(STDOUT_FILENO, "ready\n");
        for (int thread = 0; thread < thread_count; thread++)
            pthread_join(threads[thread], NULL);
        while (goes_on())
            rest(100);
        return 0;
    }
    return 2;
}
