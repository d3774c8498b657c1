/* Times and spans are uint64_t nanoseconds everywhere. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define FOREVER (UINT64_MAX / 2) /* longer than any run, and safe to add to a time */

/* The present time on any POSIX clock. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The clock of the kernel's records, which a time namespace does not shift. */
uint64_t clock_now(void);

/* The same time or span, in the form that system calls take. */
static inline struct timespec clock_timespec(uint64_t time)
{
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

/* A span in seconds. */
static inline double clock_seconds(uint64_t span)
{
    return (double)span / (double)SECOND;
}

/* The span from `from` to `to`, or 0 when `to` comes first. */
static inline uint64_t clock_span(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}
