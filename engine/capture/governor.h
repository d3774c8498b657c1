/* Decides how far the default rate must be lowered for viewer to stay cheap. */
#pragma once

#include <stdint.h>

/* It starts as zeroes. */
struct governor {
    uint64_t at, cpu_time; /* the last reading */
    double least;          /* the lowest cost during `streak` */
    int streak;            /* seconds in a row over the budget, or if negative far below it */
};

/* Takes viewer's CPU time so far, and returns what to divide the rate by from now on. */
unsigned governor_review(struct governor *governor, uint64_t now, uint64_t cpu_time,
                         unsigned slowdown);
