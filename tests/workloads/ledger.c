/*
 * A job that keeps its own books. `ledger FOLDER` is an idle master with one worker, and prints
 * "ready MASTER WORKER". The worker waits until the FIFO FOLDER/go is opened, works, and prints
 * what it did as a line of JSON. It has a few threads that only sleep, and keeps starting brief
 * threads and processes. Each task is named by a letter and the master's PID.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/opaque.h"

enum { ROUNDS = 2000, ROUNDS_PER_THREAD = 10, ROUNDS_PER_JOB = 20, SLEEPERS = 4 };

static pid_t master;

/* Shared with the jobs. Only one task at a time works. */
static struct books {
    long calls;
    double longest_call, brief_seconds;
} * books;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void be_named(char letter)
{
    char name[16];
    snprintf(name, sizeof name, "%c%d", letter, master);
    prctl(PR_SET_NAME, name);
}

OPAQUE static void ledger_call(void)
{
    syscall(SYS_getppid);
    __asm__ volatile("");
}

OPAQUE static void ledger_work(double span)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + span;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int turn = 0; turn < 20000; turn++) {
        }
    double before = seconds(CLOCK_MONOTONIC);
    ledger_call();
    double took = seconds(CLOCK_MONOTONIC) - before;
    books->longest_call = took > books->longest_call ? took : books->longest_call;
    books->calls++;
}

static void *work_briefly(void *unused)
{
    be_named('b');
    double before = seconds(CLOCK_THREAD_CPUTIME_ID);
    ledger_work(300e-6);
    books->brief_seconds += seconds(CLOCK_THREAD_CPUTIME_ID) - before;
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    be_named('s');
    pause();
    return unused;
}

static void work(const char *folder)
{
    pthread_t thread;
    be_named('s');
    for (int i = 0; i < SLEEPERS; i++)
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
    be_named('w');
    printf("ready %d %d\n", master, getpid());
    fflush(stdout);
    if (chdir(folder) != 0 || open("go", O_RDONLY) < 0)
        abort();
    double before = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int round = 0; round < ROUNDS; round++) {
        ledger_work(100e-6);
        if (round % ROUNDS_PER_THREAD == 0 &&
            pthread_create(&thread, NULL, work_briefly, NULL) == 0)
            pthread_join(thread, NULL);
        if (round % ROUNDS_PER_JOB == 0 && fork() == 0) {
            work_briefly(NULL);
            _exit(0);
        }
        wait(NULL);
    }
    printf("{\"own_calls\":%d,\"calls\":%ld,\"longest_call\":%.9f,\"own_seconds\":%f,"
           "\"brief_seconds\":%f,\"sleepers\":%d}\n",
           ROUNDS, books->calls, books->longest_call, seconds(CLOCK_THREAD_CPUTIME_ID) - before,
           books->brief_seconds, SLEEPERS);
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    master = getpid();
    books = mmap(NULL, sizeof *books, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc == 2 && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(120);
        work(argv[1]);
    }
    wait(NULL);
    return 0;
}
