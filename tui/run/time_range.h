/* Ranges of time as the user types them: seconds from a profile's start, or clock times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Since the start. `to` is 0 when none was given. */
struct time_range {
    uint64_t from, to;
};

/* One end of a range. It starts as zeroes, which is the profile's start. */
struct moment {
    bool is_clock;
    uint64_t nanoseconds; /* since the start; for a clock time, its fraction of a second */
    /* The rest is for clock times. */
    int year, month, day; /* each from 1; 0 when left out */
    int hour, minute, second;
    uint64_t precision; /* a minute or a second: the length of a range that has no other end */
    bool has_zone;
    long zone_offset; /* seconds ahead of UTC */
};

struct typed_range {
    const char *text; /* NULL when none was given */
    struct moment from, to;
    bool is_one_moment;
};

/*
 * Reads a clock time at the start of `text`, with or without a date and a zone, in the forms that
 * logs use. Returns where it ends, or NULL if there is none.
 */
const char *moment_parse_clock(const char *text, struct moment *moment);

/* Whether the range can be placed only in a profile that knows when it began. */
static inline bool typed_range_has_clock(const struct typed_range *typed)
{
    return typed->from.is_clock || typed->to.is_clock;
}

enum placement { PLACED, PLACED_BEFORE_START, PLACED_BACKWARDS };

/*
 * Finds the range in a profile that began at `wall_start`, in nanoseconds since 1970. A time
 * without a date is the first such that fits. A range that begins before the profile is cut.
 */
enum placement typed_range_place(const struct typed_range *typed, uint64_t wall_start,
                                 struct time_range *range);
