#include "tui/run/trigger.h"

#include "tui/run/amounts.h"

/* A name means one metric with a plain number, and another with a time. */
static const struct meaning {
    const char *name;
    enum trigger_metric of_number, of_time;
    const char *reason;
} meanings[] = {
    {"cpu", METRIC_CPU, METRIC_LONGEST_WAIT, "cpu"},
    {"cores", METRIC_CORES, METRIC_NONE, NULL},
    {"rate", METRIC_RATE, METRIC_NONE, NULL},
    {"p50", METRIC_NONE, METRIC_P50, NULL},
    {"p99", METRIC_NONE, METRIC_P99, NULL},
    {"max", METRIC_NONE, METRIC_MAX, NULL},
    {"wait", METRIC_WAITING_THREADS, METRIC_LONGEST_WAIT, NULL},
    {"runnable", METRIC_WAITING_THREADS, METRIC_LONGEST_WAIT, "cpu"},
#define REASON(name)                                                                               \
    {                                                                                              \
        name, METRIC_WAITING_THREADS, METRIC_LONGEST_WAIT, name                                    \
    }
    REASON("throttled"),
    REASON("lock"),
    REASON("sleep"),
    REASON("disk"),
    REASON("network"),
    REASON("pipe"),
    REASON("poll"),
    REASON("child"),
    REASON("memory"),
    REASON("other"),
};

/* The first four are those that are written. */
static const struct suffix times[] = {{"s", 1e9},    {"ms", 1e6},   {"us", 1e3},  {"ns", 1},
                                      {"µs", 1e3},   {"μs", 1e3},   {"sec", 1e9}, {"msec", 1e6},
                                      {"usec", 1e3}, {"min", 6e10}, {"m", 6e10},  {0}};

bool trigger_parse(const char *text, struct trigger *trigger)
{
    static const struct suffix numbers[] = {{"", 1}, {"%", 1}, {"k", 1e3}, {"M", 1e6}, {0}};
    const char *sign = strpbrk(text, "<>");
    g_autofree char *name = g_strstrip(g_strndup(text, strcspn(text, "<>")));
    const struct meaning *meaning = meanings, *end = meanings + G_N_ELEMENTS(meanings);
    while (meaning < end && g_ascii_strcasecmp(name, meaning->name) != 0)
        meaning++;
    if (!sign || meaning == end)
        return false;
    const char *amount = sign + 1 + (sign[1] == '=');
    *trigger = (struct trigger){.name = meaning->name, .above = *sign == '>'};
    if (meaning->of_time && parse_amount(amount, times, 0, 1e18, &trigger->level))
        trigger->metric = meaning->of_time;
    else if (parse_amount(amount, numbers, 0, 1e18, &trigger->level))
        trigger->metric = meaning->of_number;
    if (trigger_is_of_delay(trigger))
        trigger->reason = meaning->reason;
    return trigger->metric != METRIC_NONE;
}

void trigger_describe(const struct trigger *trigger, char *text, size_t size)
{
    static const struct suffix none = {"", 1};
    const struct suffix *unit = trigger_is_of_time(trigger) ? times : &none;
    while (unit->factor > 1 && unit->factor > trigger->level)
        unit++;
    g_snprintf(text, size, "%s%c%.10g%s", trigger->name, trigger->above ? '>' : '<',
               trigger->level / unit->factor, unit->text);
}

/* Among the run's own events. */
static bool find_detail(const struct source *source, enum detail_meaning detail, size_t *event)
{
    for (size_t i = 0; i < source->event_count; i++) {
        if (source->events[i].detail == detail && !source->events[i].topic) {
            *event = i;
            return true;
        }
    }
    return false;
}

bool trigger_find_event(const struct trigger *trigger, const struct source *source, size_t *event,
                        struct error *error)
{
    if (!trigger_is_of_delay(trigger)) {
        *event = 0;
        return true;
    }
    bool needs_waits =
        trigger->metric == METRIC_LONGEST_WAIT || trigger->metric == METRIC_WAITING_THREADS;
    if ((!needs_waits && find_detail(source, DETAIL_LATENCY, event)) ||
        find_detail(source, DETAIL_STATE, event))
        return true;
    char condition[sizeof source->spike.condition];
    trigger_describe(trigger, condition, sizeof condition);
    if (needs_waits)
        return error_usage(error, "--trigger '%s' is about waits, so it needs --off-cpu",
                           condition);
    error_usage(error, "--trigger '%s' needs a latency or waits, and this run has neither",
                condition);
    return error_remedy(error, "add --syscalls, --off-cpu, or an entry and its exit with -e, as in "
                               "-e block:block_rq_issue,block:block_rq_complete");
}

static double level_of_first_event(const struct snapshot *snapshot, enum trigger_metric metric)
{
    const struct source *source = snapshot->source;
    const struct measure *all = snapshot->totals;
    double cores =
        clock_seconds(measure_cpu_time(all, source->events)) / snapshot_seconds(snapshot);
    if (metric == METRIC_CORES)
        return cores;
    if (metric == METRIC_RATE)
        return (double)all->weight / snapshot_seconds(snapshot);
    if (!source->is_whole_machine)
        return 100 * cores;
    struct load load = {0};
    for (size_t cpu = 0; cpu < snapshot->load_count; cpu++)
        load_add(&load, &snapshot->loads[cpu]);
    return 100 * (double)(load.user + load.kernel) / (double)MAX(load_total(&load), 1);
}

/* Where nothing has happened, there is no latency to be above or below anything: that is NAN. */
static double level_of_delay(const struct snapshot *snapshot, const struct trigger *trigger)
{
    size_t row = 0;
    while (trigger->reason && row < snapshot->row_count &&
           !g_str_equal(snapshot_name(snapshot, row), trigger->reason))
        row++;
    bool has_row = row < snapshot->row_count;
    uint64_t waited = has_row ? snapshot_measure(snapshot, row, snapshot->query.event)->weight : 0;
    if (trigger->metric == METRIC_WAITING_THREADS)
        return clock_seconds(waited) / snapshot_seconds(snapshot);
    const struct latency *latency =
        waited ? snapshot_latency(snapshot, row, snapshot->query.event) : NULL;
    if (!latency)
        return NAN;
    if (trigger->metric == METRIC_P50)
        return (double)latency->p50;
    return (double)(trigger->metric == METRIC_P99 ? latency->p99 : latency->max);
}

bool trigger_holds(const struct trigger *trigger, const struct snapshot *snapshot)
{
    double level = trigger_is_of_delay(trigger) ? level_of_delay(snapshot, trigger)
                                                : level_of_first_event(snapshot, trigger->metric);
    return trigger->above ? level > trigger->level : level < trigger->level;
}
