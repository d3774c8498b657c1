#include "engine/base/wall_time.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static struct tm local_time(uint64_t wall)
{
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)(wall / SECOND)}, &local);
    return local;
}

static struct time_text show_date(uint64_t wall)
{
    struct time_text shown;
    struct tm local = local_time(wall);
    strftime(shown.chars, sizeof shown.chars, "%Y-%m-%d", &local);
    return shown;
}

static struct time_text join(struct time_text first, const char *between, struct time_text second)
{
    g_strlcat(first.chars, between, sizeof first.chars);
    g_strlcat(first.chars, second.chars, sizeof first.chars);
    return first;
}

static struct time_text show_offset(uint64_t wall)
{
    struct time_text shown;
    long minutes = zone_offset(wall) / 60;
    g_snprintf(shown.chars, sizeof shown.chars, "%c%02ld:%02ld", minutes < 0 ? '-' : '+',
               labs(minutes) / 60, labs(minutes) % 60);
    return shown;
}

long zone_offset(uint64_t wall)
{
    return local_time(wall).tm_gmtoff;
}

struct time_text show_time_of_day(uint64_t wall, int decimals)
{
    struct time_text shown;
    struct tm local = local_time(wall);
    g_snprintf(shown.chars, sizeof shown.chars, "%02d:%02d:%02d.%09lu", local.tm_hour, local.tm_min,
               local.tm_sec, wall % SECOND);
    shown.chars[strlen("14:03:10") + (size_t)(decimals ? 1 + decimals : 0)] = '\0';
    return shown;
}

struct time_text show_date_and_time(uint64_t wall, int decimals)
{
    return join(show_date(wall), " ", show_time_of_day(wall, decimals));
}

struct time_text show_zone(uint64_t wall)
{
    struct time_text shown;
    g_strlcpy(shown.chars, local_time(wall).tm_zone ?: "", sizeof shown.chars);
    return shown;
}

struct time_text show_rfc3339(uint64_t wall)
{
    return join(join(show_date(wall), "T", show_time_of_day(wall, 6)), "", show_offset(wall));
}

char *show_clock_range(uint64_t from, uint64_t to)
{
    struct time_text start = show_date_and_time(from, 2);
    if (zone_offset(from) != zone_offset(to))
        start = join(start, " ", show_offset(from));
    bool is_one_day = g_str_equal(show_date(from).chars, show_date(to).chars);
    return g_strdup_printf("%s to %s %s", start.chars,
                           (is_one_day ? show_time_of_day(to, 2) : show_date_and_time(to, 2)).chars,
                           show_offset(to).chars);
}
