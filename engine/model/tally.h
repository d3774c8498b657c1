/* The figures of a run that are not samples. */
#pragma once

#include "engine/model/overhead.h"

/* What a slice counts beside its cells. Slices merge by adding them up. */
enum tally {
    TALLY_LOST,          /* samples */
    TALLY_LOST_TRACKING, /* records of mappings and tasks */
    TALLY_UNWATCHED,     /* milliseconds in which some events did not run */
    TALLY_UNFOLLOWED,    /* milliseconds, summed over threads, in no known state since a gap */
    TALLY_THROTTLES,
    TALLY_BRIEF_THREADS, /* that ended before their first sampling period did */
    TALLY_UNTIMED,       /* unfinished calls that were forgotten for lack of room */
    TALLY_THINNED,
    TALLY_COARSE, /* samples that a host has thinned, to spare its link */
    TALLY_STACKS, /* samples that came with one */
    TALLY_FLAT,   /* samples that came without */
    /* Microseconds in which `allocations` ran, did not probe all calls, and did not probe any. */
    TALLY_HEAP_TIME,
    TALLY_HEAP_PARTLY_WATCHED,
    TALLY_HEAP_UNWATCHED,
    TALLY_HEAP_SAMPLED,      /* slices in which there were too many blocks to keep each */
    TALLY_FORGOTTEN_BLOCKS,  /* at gaps */
    TALLY_UNFOLLOWED_BLOCKS, /* whose addresses could not be read */
    TALLY_ACTIVITY,          /* for the timeline: nanoseconds on a CPU, or else occurrences */
    TALLIES,
};

/* What viewer itself uses. */
struct cost {
    uint64_t at, cpu_time; /* the last reading that `share` is measured from */
    double share;          /* of one core */
    uint64_t resident_bytes;
};

/* How much a cgroup is held back: percentages of the time between the last two readings; negative
 * when not known. */
struct stall_shares {
    double throttled, waiting;
};

/* All the ticks that a load covers, busy or not. */
static inline uint64_t load_total(const struct load *load)
{
    return load->user + load->kernel + load->idle + load->stolen;
}

/* Adds each kind of time in `load` to that in `sum`. */
static inline void load_add(struct load *sum, const struct load *load)
{
    sum->user += load->user;
    sum->kernel += load->kernel;
    sum->idle += load->idle;
    sum->stolen += load->stolen;
}
