#include "tui/values.h"

#include <math.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/capture/capture.h"
#include "tui/report/formats.h"
#include "tui/run/amounts.h"

static bool parse_flag(const char *text G_GNUC_UNUSED, void *value)
{
    *(bool *)value = true;
    return true;
}

static bool parse_string(const char *text, void *value)
{
    *(const char **)value = text;
    return true;
}

static bool parse_count(const char *text, void *value)
{
    return number_parse(text, 1, INT64_MAX, value);
}

static bool parse_frequency(const char *text, void *value)
{
    static const struct suffix units[] = {{"", 1}, {"Hz", 1}, {"k", 1e3}, {"kHz", 1e3}, {0}};
    double hertz = 0;
    bool is_max = g_ascii_strcasecmp(text, "max") == 0;
    if (!is_max && !parse_amount(text, units, 1, 1e9, &hertz))
        return false;
    *(uint64_t *)value = is_max ? FREQUENCY_MAX : (uint64_t)llround(hertz);
    return true;
}

static bool parse_span(const char *text, void *value)
{
    static const struct suffix units[] = {{"", 1},     {"s", 1},    {"ms", 1e-3}, {"m", 60},
                                          {"min", 60}, {"h", 3600}, {0}};
    double seconds;
    if (!parse_amount(text, units, 0.01, 1e9, &seconds))
        return false;
    *(uint64_t *)value = (uint64_t)llround(seconds * 100) * 10 * MILLISECOND;
    return true;
}

static bool parse_window(const char *text, void *value)
{
    *(uint64_t *)value = FOREVER;
    return g_ascii_strcasecmp(text, "all") == 0 || parse_span(text, value);
}

static bool parse_percent(const char *text, void *value)
{
    static const struct suffix units[] = {{"", 1}, {"%", 1}, {0}};
    return parse_amount(text, units, 0, 100, value);
}

bool value_parse_bytes(const char *text, double bare, double most, double *bytes)
{
    const struct suffix units[] = {{"", bare},     {"B", 1},        {"K", 0x1p10},
                                   {"KB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
                                   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},
                                   {"GB", 0x1p30}, {"GiB", 0x1p30}, {0}};
    return parse_amount(text, units, 1, most, bytes);
}

static bool parse_ring_size(const char *text, void *value)
{
    size_t size = (size_t)getpagesize();
    double bytes;
    if (!value_parse_bytes(text, (double)size, MAX_RING_SIZE, &bytes))
        return false;
    while ((double)size < bytes)
        size *= 2;
    *(size_t *)value = size;
    return true;
}

static bool parse_history(const char *text, void *value)
{
    double bytes;
    if (!value_parse_bytes(text, 0x1p20, 0x1p34, &bytes) || bytes < 0x1p18)
        return false;
    *(size_t *)value = (size_t)bytes;
    return true;
}

/* Returns where it ends, or NULL. An end that is left open keeps its value. */
static const char *parse_moment(const char *text, struct moment *moment)
{
    struct moment clock;
    const char *end = moment_parse_clock(text, &clock);
    if (end) {
        *moment = clock;
        return end;
    }
    end = strchrnul(text, ',');
    g_autofree char *span = g_strndup(text, (size_t)(end - text));
    bool is_open = !span[strspn(span, moment->nanoseconds ? " " : " 0.")];
    return is_open || parse_span(span, &moment->nanoseconds) ? end : NULL;
}

static bool parse_range(const char *text, void *value)
{
    struct typed_range *range = value;
    *range = (struct typed_range){.text = text, .to = {.nanoseconds = FOREVER}};
    const char *at = parse_moment(text, &range->from);
    range->is_one_moment = at && !*at && range->from.is_clock;
    if (range->is_one_moment)
        return true;
    if (at && *at == '-' && range->from.is_clock)
        at = moment_parse_clock(at + 1, &range->to);
    else
        at = at && *at == ',' ? parse_moment(at + 1, &range->to) : NULL;
    return at && !*at &&
           (typed_range_has_clock(range) || range->from.nanoseconds < range->to.nanoseconds);
}

static bool parse_baseline(const char *text, void *value)
{
    struct baseline_option *baseline = value;
    *baseline = (struct baseline_option){0};
    bool exists = access(text, F_OK) == 0;
    if (!exists && parse_range(text, &baseline->range))
        return true;
    *baseline = (struct baseline_option){.path = text};
    bool is_meant_as_time = g_ascii_isdigit(*text) && strchr(text, ':') && strchr(text, ',');
    return exists || !is_meant_as_time;
}

static bool parse_trigger(const char *text, void *value)
{
    return trigger_parse(text, value);
}

static bool parse_flag_off(const char *text G_GNUC_UNUSED, void *value)
{
    *(bool *)value = false;
    return true;
}

static bool parse_syntax(const char *text, void *value)
{
    bool is_intel = !g_ascii_strcasecmp(text, "intel");
    *(enum x86_syntax *)value = is_intel ? SYNTAX_INTEL : SYNTAX_ATT;
    return is_intel || !g_ascii_strcasecmp(text, "att");
}

static bool parse_events(const char *text, void *value)
{
    struct event_request *events = value;
    if (events->count == MAX_EVENT_LISTS)
        return false;
    events->lists[events->count++] = text;
    return true;
}

static bool parse_filter(const char *text, void *value)
{
    struct event_request *events = value;
    if (!events->count || events->filters[events->count - 1])
        return false;
    events->filters[events->count - 1] = text;
    return true;
}

static bool parse_totals(const char *text G_GNUC_UNUSED, void *value)
{
    *(enum totals *)value = TOTALS_FIRST;
    return true;
}

static bool parse_no_totals(const char *text G_GNUC_UNUSED, void *value)
{
    *(enum totals *)value = TOTALS_NONE;
    return true;
}

static const char *sort_key_choice(size_t index)
{
    return index < NAMED_KEYS ? fixed_keys[index].name : NULL;
}

static const char *format_choice(size_t index)
{
    return report_formats[index].name;
}

static bool parse_format(const char *text, void *value)
{
    const struct report_format *format = report_format_named(text);
    *(const struct report_format **)value = format;
    return format != NULL;
}

#define RANGE_EXPECTED                                                                             \
    "seconds from the start, as in 10,20 or 30, or clock times, as in 14:03,14:05:30 or "          \
    "'2027-01-02 14:03:10 +01:00,'"

const struct value_kind
    as_flag = {.parse = parse_flag},
    as_string = {.parse = parse_string},
    as_count = {parse_count, .expected = "a whole number above 0"},
    as_frequency = {parse_frequency, .expected = "samples a second, as in 997 or 4k, or max"},
    as_span = {parse_span, .expected = "seconds, at least 0.01, as in 0.5, 30 or 5m"},
    as_window = {parse_window, .expected = "seconds, at least 0.01, or all"},
    as_percent = {parse_percent, .expected = "a percentage from 0 to 100"},
    as_ring_size = {parse_ring_size,
                    .expected = "a number of pages or a size up to 1G, as in 128 or 4M"},
    as_flag_off = {.parse = parse_flag_off}, as_syntax = {parse_syntax, .expected = "att or intel"},
    as_events = {parse_events, .expected = "at most 256 of them; each can list many events"},
    as_filter = {parse_filter,
                 .expected = "one filter, after the -e that it is for; && joins conditions"},
    as_history = {parse_history, .expected = "a size from 256K to 16G; a bare number is megabytes"},
    as_range = {parse_range, .expected = RANGE_EXPECTED},
    as_baseline = {parse_baseline, .expected = "a file, or " RANGE_EXPECTED},
    as_trigger = {parse_trigger,
                  .expected =
                      "cpu, cores or rate with > or < and a number; p50, p99 or max with a time; "
                      "or wait or a reason with either, in quotes: 'cpu>80', 'p99>50ms', 'lock>2'"},
    as_totals = {.parse = parse_totals}, as_no_totals = {.parse = parse_no_totals},
    as_sort_keys = {parse_string, .choice = sort_key_choice, .lists_choices = true},
    as_format = {parse_format, .choice = format_choice, .lists_choices = true};

char *value_choices(const struct value_kind *kind, const char *separator)
{
    if (!kind->choice)
        return NULL;
    GString *choices = g_string_new(kind->choice(0));
    for (size_t i = 1; kind->choice(i); i++)
        g_string_append_printf(choices, "%s%s", separator, kind->choice(i));
    return g_string_free(choices, FALSE);
}
