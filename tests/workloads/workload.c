/*
 * Programs whose profile is known. `workload MODE [NUMBER]` prints "ready" once it is under way,
 * and ends by itself within a few minutes should nobody kill it.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/opaque.h"

#define SPINNER(name)                                                                              \
    OPAQUE __attribute__((aligned(64))) static void name(long turns)                               \
    {                                                                                              \
        for (unsigned long state = 1; turns > 0; turns--) {                                        \
            state *= state;                                                                        \
            __asm__ volatile("" : "+r"(state));                                                    \
        }                                                                                          \
    }

SPINNER(hot_seventy)
SPINNER(hot_thirty)
SPINNER(hot_other)
SPINNER(hot_late)
SPINNER(hot_child)
SPINNER(hot_brief)

enum { TURNS = 20000 };

static long number;

static void ready(void)
{
    puts("ready");
    fflush(stdout);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void spin_for(void (*spinner)(long), double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        spinner(5L * TURNS);
}

static void become(const char *name, unsigned cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    prctl(PR_SET_NAME, name);
}

static pthread_t spawn(void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256UL * 1024);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, body, NULL) != 0)
        abort();
    return thread;
}

static void *split_thread(void *unused)
{
    become("splitter", 0);
    ready();
    for (;;) {
        spin_for(hot_seventy, 0.0147);
        spin_for(hot_thirty, 0.0063);
    }
    return unused;
}

static void *other_thread(void *unused)
{
    become("other", 1);
    spin_for(hot_other, 1e9);
    return unused;
}

static void *sleeping_thread(void *unused)
{
    for (;;)
        sleep(10);
    return unused;
}

/* 70% and 30% on CPU 0, another function on CPU 1, and NUMBER threads that mostly sleep. */
static void split(void)
{
    for (long i = 0; i < number; i++)
        spawn(sleeping_thread);
    spawn(other_thread);
    pthread_join(spawn(split_thread), NULL);
}

static void orphan(void)
{
    spawn(split_thread);
    pthread_exit(NULL);
}

static void *late_thread(void *unused)
{
    prctl(PR_SET_NAME, "late");
    spin_for(hot_late, 0.3);
    return unused;
}

/* On SIGUSR1, a new thread and then a new process each use 0.3 s. */
static void late(void)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    ready();
    sigwaitinfo(&go, NULL);
    pthread_join(spawn(late_thread), NULL);
    if (fork() == 0)
        spin_for(hot_child, 0.3);
    else
        wait(NULL);
}

static void *brief_thread(void *unused)
{
    hot_brief(number * TURNS);
    return unused;
}

static void *churning_thread(void *unused)
{
    for (;;)
        pthread_join(spawn(brief_thread), NULL);
    return unused;
}

/* One thread after another, each working NUMBER times a few microseconds. */
static void churn(void)
{
    spawn(other_thread);
    ready();
    churning_thread(NULL);
}

static void *relay_thread(void *unused)
{
    pthread_detach(pthread_self());
    spin_for(hot_brief, 0.002);
    spawn(relay_thread);
    return unused;
}

/* Each thread starts the next as it ends, so exactly one core is busy. */
static void relay(void)
{
    for (long i = 0; i < number; i++)
        spawn(sleeping_thread);
    become("relay", 1);
    spawn(relay_thread);
    ready();
    pause();
}

/* Uses NUMBER milliseconds. */
static void brief(void)
{
    spin_for(hot_brief, (double)number / 1000);
}

/* Runs `brief 1` NUMBER times. */
static void forks(void)
{
    for (long i = 0; i < number; i++) {
        if (fork() == 0)
            _exit(execl("/proc/self/exe", "workload", "brief", "1", NULL));
        wait(NULL);
    }
}

static void hostile_name(void)
{
    prctl(PR_SET_NAME, "=\033[31m\n\",\xc2\x9b\xe2\x82");
    ready();
    spin_for(hot_other, 1e9);
}

static void read_clock(void)
{
    ready();
    for (struct timespec now;;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"split", split},
    {"orphan", orphan},
    {"late", late},
    {"churn", churn},
    {"relay", relay},
    {"brief", brief},
    {"forks", forks},
    {"hostile-name", hostile_name},
    {"read-clock", read_clock},
};

int main(int argc, char **argv)
{
    alarm(300);
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    fputs("unknown mode\n", stderr);
    return 2;
}
