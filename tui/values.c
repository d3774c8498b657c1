#include "tui/values.h"

#include <math.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/capture/capture.h"
#include "tui/report/formats.h"

struct unit {
    const char *suffix;
    double factor;
};

/* A decimal number and one of `units`, which ends with a NULL suffix. */
static bool parse_amount(const char *text, const struct unit *units, double least, double most,
                         double *amount)
{
    g_autofree char *plain = g_strstrip(g_strdup(text));
    char *suffix;
    double number = g_ascii_strtod(plain, &suffix);
    if (suffix == plain)
        return false;
    while (units->suffix && g_ascii_strcasecmp(g_strchug(suffix), units->suffix) != 0)
        units++;
    *amount = number * units->factor;
    return units->suffix && *amount >= least && *amount <= most;
}

static bool parse_flag(const char *text G_GNUC_UNUSED, void *value)
{
    return *(bool *)value = true;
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
    static const struct unit units[] = {{"", 1}, {"Hz", 1}, {"k", 1e3}, {"kHz", 1e3}, {0}};
    double hertz = 0;
    bool is_max = g_ascii_strcasecmp(text, "max") == 0;
    if (!is_max && !parse_amount(text, units, 1, 1e9, &hertz))
        return false;
    *(uint64_t *)value = is_max ? FREQUENCY_MAX : (uint64_t)llround(hertz);
    return true;
}

static bool parse_span(const char *text, void *value)
{
    static const struct unit units[] = {{"", 1},     {"s", 1},    {"ms", 1e-3}, {"m", 60},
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
    static const struct unit units[] = {{"", 1}, {"%", 1}, {0}};
    return parse_amount(text, units, 0, 100, value);
}

/* `bare` is what a number without a unit counts. */
static bool parse_bytes(const char *text, double bare, double most, double *bytes)
{
    const struct unit units[] = {{"", bare},      {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},
                                 {"KiB", 0x1p10}, {"M", 0x1p20},  {"MB", 0x1p20},  {"MiB", 0x1p20},
                                 {"G", 0x1p30},   {"GB", 0x1p30}, {"GiB", 0x1p30}, {0}};
    return parse_amount(text, units, 1, most, bytes);
}

static bool parse_ring_size(const char *text, void *value)
{
    size_t size = (size_t)getpagesize();
    double bytes;
    if (!parse_bytes(text, (double)size, 0x1p30, &bytes))
        return false;
    while ((double)size < bytes)
        size *= 2;
    *(size_t *)value = size;
    return true;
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
    return events->count && !events->filters[events->count - 1] &&
           (events->filters[events->count - 1] = text);
}

static bool parse_stacks(const char *text, void *value)
{
    g_auto(GStrv) words = list_split(text);
    size_t count = g_strv_length(words);
    bool is_whole = count && g_ascii_strcasecmp(*words, "dwarf") == 0;
    double copy = 0;
    if (!count || count > 1U + is_whole || (!is_whole && g_ascii_strcasecmp(*words, "fp") != 0) ||
        (count == 2 && !parse_bytes(words[1], 1, 65536, &copy)))
        return false;
    *(struct stack_request *)value = (struct stack_request){
        is_whole ? STACKS_WHOLE : STACKS_POINTERS, MIN(record_align((size_t)copy), 65528)};
    return true;
}

static bool parse_format(const char *text, void *value)
{
    return (*(const struct format **)value = format_named(text)) != NULL;
}

const struct value_kind
    as_flag = {parse_flag, NULL},
    as_string = {parse_string, NULL}, as_count = {parse_count, "a whole number above 0"},
    as_frequency = {parse_frequency, "samples a second, as in 997 or 4k, or max"},
    as_span = {parse_span, "seconds, at least 0.01, as in 0.5, 30 or 5m"},
    as_window = {parse_window, "seconds, at least 0.01, or all"},
    as_percent = {parse_percent, "a percentage from 0 to 100"},
    as_ring_size = {parse_ring_size, "a number of pages or a size up to 1G, as in 128 or 4M"},
    as_events = {parse_events, "at most 256 of them; each can list many events"},
    as_filter = {parse_filter, "one filter, after the -e that it is for; && joins conditions"},
    as_stacks = {parse_stacks, "fp, dwarf, or dwarf,BYTES with at most 64K"},
    as_format = {parse_format, "a format that --help lists"};
