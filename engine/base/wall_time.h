/* Dates and times of day, in the user's zone. A `wall` time is nanoseconds since 1970. */
#pragma once

#include "engine/base/clock.h"

/* Returned by value, so that `show_zone(x).chars` can stand in an argument list. */
struct time_text {
    char chars[48];
};

/* As "14:03:10", with that many decimals, which are cut and not rounded. */
struct time_text show_time_of_day(uint64_t wall, int decimals);
/* The same after the date: "2027-01-02 14:03:10". */
struct time_text show_date_and_time(uint64_t wall, int decimals);
/* The zone's own name at that time, as "CET". */
struct time_text show_zone(uint64_t wall);
/* As "2027-01-02T14:03:10.123456+01:00". */
struct time_text show_rfc3339(uint64_t wall);
/*
 * As "2027-01-02 14:03:10.00 to 14:04:15.50 +01:00", for text that may be read in another zone.
 * The end has a date, and the start a zone, only where they differ. Free it with g_free().
 */
char *show_clock_range(uint64_t from, uint64_t to);
/* The seconds by which the zone is ahead of UTC at that time. */
long zone_offset(uint64_t wall);
