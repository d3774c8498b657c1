/*
 * `part_time PERCENT SECONDS` works for that share of the time, and at the end prints the seconds
 * of CPU time that it used. Its work is page faults, which a test can have stand in for cycles:
 * they stop while it sleeps, so the kernel shortens their period as it does that of a counter.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/opaque.h"

enum { PAGES = 32 };

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

OPAQUE static void fault_for(double seconds)
{
    size_t page = (size_t)getpagesize();
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
        char *memory =
            mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            abort();
        for (size_t i = 0; i < PAGES; i++)
            ((volatile char *)memory)[i * page] = 1;
        munmap(memory, PAGES * page);
    }
}

int main(int argc, char **argv)
{
    const double round = 0.1;
    if (argc != 3)
        return 2;
    double share = strtod(argv[1], NULL) / 100;
    double end = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
    puts("ready");
    fflush(stdout);
    while (seconds_on(CLOCK_MONOTONIC) < end) {
        fault_for(round * share);
        usleep((useconds_t)(round * (1 - share) * 1e6));
    }
    printf("used %.3f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
