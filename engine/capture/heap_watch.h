/*
 * Keeps what `allocations` costs the target within a budget, by taking its probes away for part of
 * the time. The target earns credit as time passes, and each hit spends some. When it is used up
 * only frees are watched, which lets brief blocks go; if that is too dear as well, nothing is.
 */
#pragma once

#include "engine/capture/reader.h"

/* It starts as zeroes. */
struct heap_watch {
    uint64_t reviewed; /* 0 while the event is not running */
    int64_t credit;    /* nanoseconds */
    int64_t overdrawn; /* the debt when only frees began to be watched */
    double rate;       /* the share of the time that was lost when all was last watched */
};

/* Counts `lost` nanoseconds of the last `span`, and returns what is to be watched from now on. */
enum watch_level heap_watch_choose(struct heap_watch *watch, enum watch_level present,
                                   uint64_t span, uint64_t lost);
/* Call it after each pass. False if the events do not run any more. */
bool heap_watch_review(struct heap_watch *watch, struct reader *reader);
/* When the next review is due, or FOREVER. */
uint64_t heap_watch_next_pass(const struct heap_watch *watch, const struct reader *reader);
