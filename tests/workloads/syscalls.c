/* `syscalls SCENE COUNT` makes system calls in known numbers. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/opaque.h"

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void must(int holds)
{
    if (!holds)
        abort();
}

/* About three microseconds. */
OPAQUE static void work(void)
{
    uint64_t state = 1;
    for (int i = 0; i < 2000; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

OPAQUE static void pass_byte(int from, int to, long rounds)
{
    for (long i = 0; i < rounds; i++) {
        char byte;
        must(read(from, &byte, 1) == 1);
        work();
        must(write(to, &byte, 1) == 1);
    }
}

/* Two processes on one CPU pass a byte. A round trip has two switches and four system calls. */
static void pingpong(long rounds)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((unsigned)sched_getcpu(), &here);
    int ping[2], pong[2];
    must(sched_setaffinity(0, sizeof here, &here) == 0 && pipe(ping) == 0 && pipe(pong) == 0);
    pid_t child = fork();
    clockid_t childs_clock;
    must(child >= 0);
    if (child == 0) {
        close(ping[1]);
        pass_byte(ping[0], pong[1], rounds);
        _exit(read(ping[0], &(char){0}, 1) != 0);
    }
    must(clock_getcpuclockid(child, &childs_clock) == 0);
    double began = seconds_on(CLOCK_MONOTONIC), before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    must(write(ping[1], "", 1) == 1);
    pass_byte(pong[0], ping[1], rounds - 1);
    must(read(pong[0], &(char){0}, 1) == 1);
    double elapsed = seconds_on(CLOCK_MONOTONIC) - began;
    double used = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before + seconds_on(childs_clock);
    close(ping[1]);
    wait(NULL);
    printf("nanoseconds a round trip: %.0f of CPU time, %.0f elapsed\n",
           used * 1e9 / (double)rounds, elapsed * 1e9 / (double)rounds);
}

enum { STORM_THREADS = 4, STORM_BYTES = 7 };

static void *make_calls(void *count)
{
    int null = open("/dev/null", O_WRONLY);
    char bytes[STORM_BYTES] = "";
    const struct iovec piece = {bytes, sizeof bytes};
    for (long i = 0; i < *(const long *)count; i++) {
        syscall(SYS_getppid);
        must(writev(null, &piece, 1) == STORM_BYTES);
        must(fchdir(-1) < 0);
    }
    return NULL;
}

/* Each of four threads calls getppid, writev and fchdir that often. The last always fails. */
static void storm(long count)
{
    pthread_t threads[STORM_THREADS];
    for (int i = 0; i < STORM_THREADS; i++)
        must(pthread_create(&threads[i], NULL, make_calls, &count) == 0);
    for (int i = 0; i < STORM_THREADS; i++)
        pthread_join(threads[i], NULL);
}

static char room[1 << 20];

static volatile long reads;

/* Its two callers have frames of one size, so the kernel sees one site. */
OPAQUE static void read_zeroes(int fd, size_t size)
{
    must(pread(fd, room, size, 0) > 0);
}

OPAQUE static void read_little(int fd)
{
    read_zeroes(fd, sizeof room / 16);
    reads++;
}

OPAQUE static void read_much(int fd)
{
    read_zeroes(fd, sizeof room);
    reads++;
}

/* The caller with most of the calls has the lesser part of the time. Each has its own device. */
static void callers(long milliseconds)
{
    int full = open("/dev/full", O_RDONLY), zero = open("/dev/zero", O_RDONLY);
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) * 1000 < (double)milliseconds) {
        for (int i = 0; i < 5; i++)
            read_little(full);
        read_much(zero);
    }
}

static volatile long naps;

/* Here too the callers share the site. */
OPAQUE static void nap(long nanoseconds)
{
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = nanoseconds}, NULL, 0);
    naps++;
}

OPAQUE static void nap_often(void)
{
    nap(0);
    naps++;
}

OPAQUE static void nap_once(void)
{
    nap(100000000);
    naps--;
}

static void rare(long count)
{
    for (long i = 0; i < count; i++) {
        if (i == count / 2)
            nap_once();
        else
            nap_often();
    }
}

static void *run_again(void *unused)
{
    execl("/proc/self/exe", "syscalls", "forks", "0", NULL);
    return unused;
}

/* Each child has a thread other than its first call exec. The new program exits at once. */
static void forks(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            pthread_t thread;
            must(pthread_create(&thread, NULL, run_again, NULL) == 0);
            pause();
        }
        int status;
        must(wait(&status) > 0 && status == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(long count);
    } scenes[] = {{"pingpong", pingpong},
                  {"storm", storm},
                  {"callers", callers},
                  {"rare", rare},
                  {"forks", forks}};
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}
