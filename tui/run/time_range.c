#include "tui/run/time_range.h"

#include <glib.h>
#include <string.h>

#include "engine/base/clock.h"

#define HOUR (3600 * SECOND)

enum { FIRST_YEAR = 1970, LAST_YEAR = 2200 };

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* Returns `text` itself if it does not start with a date. */
static const char *parse_date(const char *text, struct moment *moment)
{
    /* ISO 8601, nginx's error log, access logs, and syslog. */
    static const char *const formats[] = {"%Y-%m-%dT", "%Y-%m-%dt", "%Y-%m-%d",
                                          "%Y/%m/%d",  "%d/%b/%Y:", "%b %d"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        struct tm date = {.tm_year = -1900};
        const char *end = strptime(text, formats[i], &date);
        int year = date.tm_year + 1900;
        if (!end || (year && (year < FIRST_YEAR || year > LAST_YEAR)) ||
            !g_date_valid_dmy((GDateDay)date.tm_mday, date.tm_mon + 1, (GDateYear)(year ?: 2000)))
            continue;
        moment->year = year;
        moment->month = date.tm_mon + 1;
        moment->day = date.tm_mday;
        return skip_spaces(end);
    }
    return text;
}

/* Python's logs have a comma before their three decimals. Any other comma parts the two ends. */
static const char *parse_fraction(const char *at, struct moment *moment)
{
    size_t digits = *at ? strspn(at + 1, "0123456789") : 0;
    bool is_pythons = *at == ',' && digits == 3 && strchr(", ]", at[1 + digits]);
    if (!digits || (*at != '.' && !is_pythons))
        return at;
    uint64_t worth = SECOND;
    for (size_t i = 1; i <= digits; i++) {
        worth /= 10;
        moment->nanoseconds += worth * (uint64_t)(at[i] - '0');
    }
    return at + 1 + digits;
}

/* In 14:03-14:05 and 09:00:10-09:00:20 the dash parts two times, and begins no zone's offset. */
static bool is_second_time(const char *dash, const char *end, long offset)
{
    enum { WESTMOST = -12 * 3600, HALF_HOUR = 1800 };
    return *dash == '-' && (*end == ':' || offset < WESTMOST || offset % HALF_HOUR != 0);
}

/* Names of zones are ambiguous, so only those of UTC and of the user's own are known. */
static const char *parse_zone(const char *text, struct moment *moment)
{
    const char *at = skip_spaces(text);
    struct tm zone = {0};
    const char *end = *at == '+' || *at == '-' ? strptime(at, "%z", &zone) : NULL;
    if (end && !is_second_time(at, end, zone.tm_gmtoff)) {
        moment->has_zone = true;
        moment->zone_offset = zone.tm_gmtoff;
        return end;
    }
    g_autofree char *name = g_ascii_strup(at, (gssize)strcspn(at, ", ]"));
    tzset();
    moment->has_zone = g_strv_contains((const char *[]){"Z", "UTC", "GMT", NULL}, name);
    bool is_own = g_str_equal(name, tzname[0]) || g_str_equal(name, tzname[1]);
    return moment->has_zone || is_own ? at + strlen(name) : text;
}

const char *moment_parse_clock(const char *text, struct moment *moment)
{
    *moment = (struct moment){.is_clock = true, .precision = SECOND};
    text = skip_spaces(text);
    bool is_bracketed = *text == '[';
    text = parse_date(text + is_bracketed, moment);
    struct tm time = {0};
    const char *at = strptime(text, "%H:%M:%S", &time);
    if (at) {
        at = parse_fraction(at, moment);
    } else {
        at = strptime(text, "%H:%M", &time);
        moment->precision = 60 * SECOND;
    }
    if (!at)
        return NULL;
    moment->hour = time.tm_hour;
    moment->minute = time.tm_min;
    moment->second = time.tm_sec;
    at = parse_zone(at, moment);
    return skip_spaces(at + (is_bracketed && *at == ']'));
}

/* The moment on that date, or 0 if the clocks did not show it then in that kind of time. */
static uint64_t on_date(const struct moment *moment, struct tm date, bool is_summer_time)
{
    date.tm_hour = moment->hour;
    date.tm_min = moment->minute;
    date.tm_sec = moment->second;
    date.tm_isdst = is_summer_time;
    time_t seconds = moment->has_zone ? timegm(&date) - moment->zone_offset : mktime(&date);
    if (seconds <= 0 || (!moment->has_zone && (date.tm_isdst > 0) != is_summer_time))
        return 0;
    return (uint64_t)seconds * SECOND + moment->nanoseconds;
}

/* Of the times that a moment can mean, the nearest two to some time. Each is 0 if there is none. */
struct meanings {
    uint64_t before, after;
};

/* `after` may be `time` itself. */
static struct meanings meanings_around(const struct moment *moment, uint64_t time)
{
    struct meanings meanings = {0};
    struct tm today = {0};
    gmtime_r(&(time_t){(time_t)(time / SECOND)}, &today);
    for (int away = -2; away <= 2; away++) {
        struct tm date = today;
        if (moment->day) {
            date.tm_year = moment->year ? moment->year - 1900 : today.tm_year + away;
            date.tm_mon = moment->month - 1;
            date.tm_mday = moment->day;
        } else {
            date.tm_mday += away;
        }
        for (int is_summer_time = 0; is_summer_time <= 1; is_summer_time++) {
            uint64_t meant = on_date(moment, date, is_summer_time);
            if (meant < time)
                meanings.before = MAX(meanings.before, meant);
            else
                meanings.after = MIN(meanings.after ?: UINT64_MAX, meant);
        }
    }
    return meanings;
}

/* A zone that only one end names holds for both. */
static struct moment with_zone_of(struct moment moment, const struct moment *other)
{
    if (!moment.has_zone) {
        moment.has_zone = other->has_zone;
        moment.zone_offset = other->zone_offset;
    }
    return moment;
}

/* Returns a wall time, which is 0 or no later than `from` if the range runs backwards. */
static uint64_t find_end(const struct typed_range *typed, uint64_t from, uint64_t wall_start)
{
    if (typed->is_one_moment)
        return from + typed->from.precision;
    if (!typed->to.is_clock)
        return wall_start + typed->to.nanoseconds;
    struct moment to = with_zone_of(typed->to, &typed->from);
    struct meanings meanings = meanings_around(&to, from + 1);
    /* 23:59,00:01 runs across midnight, but 14:05,14:03 is a slip. */
    bool is_nearer_before = meanings.before && from - meanings.before < meanings.after - from;
    bool is_slip = is_nearer_before && (typed->from.is_clock || from - meanings.before < HOUR);
    return meanings.after && !is_slip ? meanings.after : meanings.before;
}

static uint64_t find_start(const struct typed_range *typed, uint64_t wall_start)
{
    if (!typed->from.is_clock)
        return wall_start + typed->from.nanoseconds;
    struct moment from = with_zone_of(typed->from, &typed->to);
    struct meanings meanings = meanings_around(&from, wall_start);
    if (!meanings.before || !meanings.after)
        return meanings.before ?: meanings.after;
    /* The earlier time is meant if it is only just before the start, or its range reaches that. */
    bool reaches = typed->to.is_clock && find_end(typed, meanings.before, wall_start) > wall_start;
    uint64_t ago = wall_start - meanings.before;
    bool is_near = ago < meanings.after - wall_start && (from.day || ago <= HOUR);
    return reaches || is_near ? meanings.before : meanings.after;
}

enum placement typed_range_place(const struct typed_range *typed, uint64_t wall_start,
                                 struct time_range *range)
{
    if (!typed_range_has_clock(typed)) {
        *range = (struct time_range){typed->from.nanoseconds, typed->to.nanoseconds};
        return PLACED;
    }
    uint64_t from = find_start(typed, wall_start), to = find_end(typed, from, wall_start);
    *range = (struct time_range){MIN(clock_span(wall_start, from), FOREVER / 2),
                                 MIN(clock_span(wall_start, to), FOREVER)};
    if (to <= from && (typed->from.is_clock || from > wall_start))
        return PLACED_BACKWARDS;
    return range->to ? PLACED : PLACED_BEFORE_START;
}
