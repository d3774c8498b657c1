#include "tui/table/figures.h"

#include <math.h>

#include "engine/model/waits.h"
#include "engine/query/wait_rows.h"
#include "tui/table/bytes.h"

static const struct measure *measure_of(struct figures figures)
{
    return snapshot_measure(figures.snapshot, figures.row, figures.event);
}

double figures_percent(struct figures figures)
{
    return percent_of(measure_of(figures)->weight, figures.snapshot->totals[figures.event].weight);
}

double figures_total_percent(struct figures figures)
{
    return percent_of(measure_of(figures)->total, figures.snapshot->totals[figures.event].total);
}

double figures_samples(struct figures figures)
{
    return (double)measure_of(figures)->samples;
}

double figures_weight(struct figures figures)
{
    return (double)measure_of(figures)->weight;
}

static double cores(struct figures figures)
{
    uint64_t busy =
        measure_cpu_time(measure_of(figures), &figures.snapshot->source->events[figures.event]);
    return clock_seconds(busy) / snapshot_seconds(figures.snapshot);
}

static double rate(struct figures figures)
{
    return figures_weight(figures) / snapshot_seconds(figures.snapshot);
}

/* How far the latest point stands above the mean, so that sorting brings up what is rising. */
static double rise(struct figures figures)
{
    return snapshot_trend(figures.snapshot, figures.row, TREND_POINTS - 1) - rate(figures);
}

const struct load *figures_load(struct figures figures)
{
    static const struct load unknown;
    size_t cpu = (size_t)snapshot_values(figures.snapshot, figures.row)->number;
    return cpu < figures.snapshot->load_count ? &figures.snapshot->loads[cpu] : &unknown;
}

static double load_user(struct figures figures)
{
    return percent_of(figures_load(figures)->user, load_total(figures_load(figures)));
}

static double load_kernel(struct figures figures)
{
    return percent_of(figures_load(figures)->kernel, load_total(figures_load(figures)));
}

static double load_idle(struct figures figures)
{
    return percent_of(figures_load(figures)->idle, load_total(figures_load(figures)));
}

static double load_busy(struct figures figures)
{
    return load_user(figures) + load_kernel(figures);
}

static double time_in(struct figures figures, enum thread_state state)
{
    const uint64_t *in = figures.snapshot->times[figures.row].in;
    return percent_of(in[state], in[STATE_RUNNING] + in[STATE_PREEMPTED] + in[STATE_BLOCKED]);
}

static double running(struct figures figures)
{
    return time_in(figures, STATE_RUNNING);
}

static double preempted(struct figures figures)
{
    return time_in(figures, STATE_PREEMPTED);
}

static double blocked(struct figures figures)
{
    return time_in(figures, STATE_BLOCKED);
}

static double idle_waiting(struct figures figures)
{
    if (figures.snapshot->source->events[figures.event].detail != DETAIL_STATE)
        return 0;
    return percent_of(figures.snapshot->waits->rows[figures.row].idle, measure_of(figures)->weight);
}

static bool marks_idle(const struct layout_request *request)
{
    return request->snapshot->waits && request->snapshot->query.marks_idle &&
           source_has_reasons(request->snapshot->source, request->event);
}

/* Whether its weight is time that threads spent, so that its rate is a number of threads. */
static bool sums_thread_time(const struct event_kind *kind)
{
    return kind->is_derived && kind->weighs_time && kind->detail != DETAIL_LATENCY;
}

static double mean_threads(struct figures figures)
{
    if (!sums_thread_time(&figures.snapshot->source->events[figures.event]))
        return 0;
    return rate(figures) / (double)SECOND;
}

const struct latency *figures_latency(struct figures figures)
{
    static const struct latency none;
    return snapshot_latency(figures.snapshot, figures.row, figures.event) ?: &none;
}

static double median_latency(struct figures figures)
{
    return (double)figures_latency(figures)->p50;
}

static double tail_latency(struct figures figures)
{
    return (double)figures_latency(figures)->p99;
}

static double longest_latency(struct figures figures)
{
    return (double)figures_latency(figures)->max;
}

static uint64_t weight_in_role(struct figures figures, enum event_role role)
{
    const struct source *source = figures.snapshot->source;
    unsigned topic = source->events[figures.event].topic;
    uint64_t sum = 0;
    for (figures.event = 0; figures.event < source->event_count; figures.event++)
        if (source->events[figures.event].role == role &&
            source->events[figures.event].topic == topic)
            sum += measure_of(figures)->weight;
    return sum;
}

static double bytes_moved(struct figures figures)
{
    return (double)weight_in_role(figures, ROLE_BYTES);
}

static double errors(struct figures figures)
{
    return (double)weight_in_role(figures, ROLE_ERRORS);
}

/* Whether the event is one of calls or requests, and its topic has this figure of them. */
static bool has_figure(const struct layout_request *request, enum event_role role)
{
    const struct source *source = request->snapshot->source;
    const struct event_kind *shown = &source->events[request->event];
    if (shown->role != ROLE_ENTRY && shown->role != ROLE_EXIT && shown->detail != DETAIL_LATENCY &&
        !kind_is_figure(shown))
        return false;
    for (size_t event = 0; event < source->event_count; event++)
        if (source->events[event].role == role && source->events[event].topic == shown->topic)
            return event != request->event || request->medium != ON_SCREEN;
    return false;
}

static bool shows_bytes_moved(const struct layout_request *request)
{
    return has_figure(request, ROLE_BYTES);
}

static bool shows_errors(const struct layout_request *request)
{
    return has_figure(request, ROLE_ERRORS);
}

static double instructions_per_cycle(struct figures figures)
{
    return percent_of(weight_in_role(figures, ROLE_INSTRUCTIONS),
                      weight_in_role(figures, ROLE_CYCLES)) /
           100;
}

static bool has_ipc(const struct layout_request *request)
{
    unsigned roles = 0;
    for (size_t event = 0; event < request->snapshot->source->event_count; event++)
        roles |= 1U << request->snapshot->source->events[event].role;
    return (roles & 1U << ROLE_CYCLES) && (roles & 1U << ROLE_INSTRUCTIONS);
}

static bool is_latency(const struct layout_request *request)
{
    return request->snapshot->latencies &&
           request->snapshot->source->events[request->event].detail == DETAIL_LATENCY;
}

/* For waits, people get them where rows are reasons, objects or wakers. */
static bool has_percentiles(const struct layout_request *request)
{
    const struct snapshot *snapshot = request->snapshot;
    if (!snapshot->wait_lengths || snapshot->source->events[request->event].detail != DETAIL_STATE)
        return is_latency(request);
    for (size_t i = 0; i < snapshot->query.key_count; i++)
        if (snapshot->query.keys[i]->field || snapshot->query.keys[i]->of_wait)
            return true;
    return request->medium == IN_DATA;
}

double figures_before(struct figures figures)
{
    return (double)figures.snapshot->rows[figures.row].before *
           figures.snapshot->comparison.before.weight;
}

double figures_change(struct figures figures)
{
    return comparison_change(&figures.snapshot->comparison, measure_of(figures)->weight,
                             figures.snapshot->rows[figures.row].before);
}

double figures_change_is_clear(struct figures figures)
{
    return comparison_is_clear(&figures.snapshot->comparison, measure_of(figures)->weight,
                               figures.snapshot->rows[figures.row].before);
}

static bool compares(const struct layout_request *request)
{
    return request->snapshot->comparison.unit && request->event == request->snapshot->query.event;
}

static bool shows_trend(const struct layout_request *request)
{
    return !compares(request) && !request->snapshot->source->is_timeless;
}

static bool has_totals(const struct layout_request *request)
{
    return request->snapshot->has_totals && !request->snapshot->query.no_totals;
}

static bool splits_time(const struct layout_request *request)
{
    return request->snapshot->splits_time;
}

static bool has_thread_time(const struct layout_request *request)
{
    return sums_thread_time(&request->snapshot->source->events[request->event]);
}

static bool wants_samples(const struct layout_request *request)
{
    return request->show_samples || request->snapshot->query.shows_samples ||
           request->medium == IN_DATA || has_percentiles(request);
}

static bool wants_weights(const struct layout_request *request)
{
    return request->snapshot->query.shows_weights || request->medium == IN_DATA;
}

static bool tracks_time(const struct layout_request *request)
{
    return request->snapshot->source->events[request->event].tracks_time;
}

static bool has_cores(const struct layout_request *request)
{
    return tracks_time(request) && !request->snapshot->source->is_timeless;
}

static bool weighs_bytes(const struct layout_request *request)
{
    const struct event_kind *kind = &request->snapshot->source->events[request->event];
    return (request->medium == ON_SCREEN || (request->medium == IN_TEXT && kind->holds)) &&
           event_weighs_bytes(kind);
}

static bool holds_bytes(const struct layout_request *request)
{
    return request->snapshot->source->events[request->event].holds;
}

static bool moves_bytes(const struct layout_request *request)
{
    return weighs_bytes(request) && !holds_bytes(request);
}

static double mean_age(struct figures figures)
{
    const struct measure *measure = measure_of(figures);
    bool has_ages = figures.snapshot->source->events[figures.event].holds && measure->weight;
    return has_ages ? measure->byte_ages / (double)measure->weight : 0;
}

static struct number_text show_age(double nanoseconds)
{
    return nanoseconds > 0 ? show_span(nanoseconds) : (struct number_text){"-"};
}

/* Of blocks that are only those of the latest watch, nothing tells how many come in a second. */
static bool has_byte_rate(const struct layout_request *request)
{
    const struct snapshot *snapshot = request->snapshot;
    bool is_partial = snapshot->source->events[request->event].holds == HOLDS_BLOCKS &&
                      snapshot->tallies[TALLY_HEAP_UNWATCHED];
    return weighs_bytes(request) && !snapshot->source->is_timeless && !is_partial;
}

static bool compares_bytes(const struct layout_request *request)
{
    return compares(request) && weighs_bytes(request) &&
           request->snapshot->comparison.unit != UNIT_PERCENT;
}

static bool compares_time_rates(const struct layout_request *request)
{
    return compares(request) && request->medium == ON_SCREEN &&
           request->snapshot->comparison.unit == UNIT_RATE &&
           request->snapshot->source->events[request->event].weighs_time;
}

static bool compares_numbers(const struct layout_request *request)
{
    return compares(request) && !compares_bytes(request) && !compares_time_rates(request);
}

static struct number_text show_time_rate(double nanoseconds)
{
    struct number_text shown;
    g_snprintf(shown.chars, sizeof shown.chars, "%s/s", show_span(nanoseconds).chars);
    return shown;
}

static struct number_text show_time_rate_change(double nanoseconds)
{
    return show_signed(show_time_rate, nanoseconds);
}

static struct number_text show_byte_change(double bytes)
{
    struct number_text shown;
    g_snprintf(shown.chars, sizeof shown.chars, "%s%s", bytes >= 0.5 ? "+" : "",
               show_bytes(bytes).chars);
    return shown;
}

static bool counts_occurrences(const struct layout_request *request)
{
    return !request->snapshot->source->is_timeless && !tracks_time(request) &&
           !has_thread_time(request) && !is_latency(request) && !weighs_bytes(request);
}

static bool rows_are_cpus(const struct layout_request *request)
{
    const struct query *query = &request->snapshot->query;
    return query->key_count == 1 && query->keys[0] == &fixed_keys[KEY_CPU] &&
           request->snapshot->load_count;
}

static bool rows_are_hosts(const struct layout_request *request)
{
    return query_lists_hosts(&request->snapshot->query) && request->snapshot->hosts &&
           source_is_running(request->snapshot->source);
}

static const char *host_state_text(const struct snapshot *snapshot, size_t row)
{
    const struct host_state *host =
        host_states_find(snapshot->hosts, snapshot_values(snapshot, row)->id);
    if (!host)
        return "";
    if (host->trouble)
        return host->trouble->chars;
    return host->has_stacks ? "up, with stacks" : "up";
}

static double throttled(struct figures figures)
{
    return figures.snapshot->stall_shares[figures.row].throttled;
}

static double pressure(struct figures figures)
{
    return figures.snapshot->stall_shares[figures.row].waiting;
}

static struct number_text show_known_percent(double percent)
{
    return percent < 0 ? (struct number_text){"-"} : show_whole_percent(percent);
}

static bool has_stall_shares(const struct layout_request *request)
{
    return request->snapshot->stall_shares;
}

enum { FOR_PEOPLE = ON_SCREEN | IN_TEXT, ANYWHERE = FOR_PEOPLE | IN_DATA };

/* clang-format off */
const struct column figures_before_keys[] = {
    {"Self",    "percent", figures_percent, show_percent, NULL, ANYWHERE, LOOK_HEAT, .width = 6},
    {"Total",   "total_percent", figures_total_percent, show_percent, has_totals, ANYWHERE, .width = 6},
    {"",        NULL, figures_percent, NULL, NULL, ON_SCREEN, LOOK_BAR, 12, .needs_room = 100},
    {"Samples", "samples", figures_samples, show_integer, wants_samples, ANYWHERE, .width = 8},
    {"Weight",  "weight", figures_weight, show_integer, wants_weights, ANYWHERE, .width = 13},
    {"Cores",   "cores", cores, show_hundredths, has_cores,   ANYWHERE, .width = 6, 50},
    {"Rate/s",  "rate", rate, show_scaled, counts_occurrences, ANYWHERE, .width = 7, 50},
    {"Bytes",   NULL, figures_weight, show_bytes, moves_bytes, ON_SCREEN, .width = 8, 50},
    {"Bytes",   NULL, figures_weight, show_bytes, holds_bytes, FOR_PEOPLE, .width = 8},
    {"Rate",    NULL, rate, show_byte_rate, has_byte_rate, FOR_PEOPLE, .width = 10, 40},
    {"Age",     "age_ns", mean_age, show_age, holds_bytes, ANYWHERE, .width = 8, 40},
    {"Threads", "threads", mean_threads, show_hundredths, has_thread_time, ANYWHERE, .width = 8, 50},
    {"Before",  "before", figures_before, show_amount, compares_numbers, ANYWHERE, .width = 6, 60},
    {"Change",  "change", figures_change, show_change, compares_numbers, ANYWHERE, LOOK_CHANGE,
     .width = 7},
    {"Before",  NULL, figures_before, show_bytes, compares_bytes, FOR_PEOPLE, .width = 8, 60},
    {"Change",  NULL, figures_change, show_byte_change, compares_bytes, FOR_PEOPLE, LOOK_CHANGE,
     .width = 9},
    {"Before",  NULL, figures_before, show_time_rate, compares_time_rates, ON_SCREEN, .width = 9, 60},
    {"Change",  NULL, figures_change, show_time_rate_change, compares_time_rates, ON_SCREEN,
     LOOK_CHANGE, .width = 10},
    {"Clear",   "clear", figures_change_is_clear, show_integer, compares, IN_TEXT | IN_DATA,
     .width = 5},
    {"IPC",     "ipc", instructions_per_cycle, show_hundredths, has_ipc, ANYWHERE, .width = 5},
    {"p50",     "p50_ns", median_latency, show_span, has_percentiles, ANYWHERE, .width = 7},
    {"p99",     "p99_ns", tail_latency, show_span, has_percentiles, ANYWHERE, .width = 7},
    {"Max",     "max_ns", longest_latency, show_span, has_percentiles, ANYWHERE, .width = 7},
    {"Bytes",   NULL, bytes_moved, show_bytes, shows_bytes_moved, ON_SCREEN, .width = 8},
    {"Bytes",   "bytes", bytes_moved, show_integer, shows_bytes_moved, IN_TEXT | IN_DATA, .width = 11},
    {"Errors",  "errors", errors, show_integer, shows_errors, ANYWHERE, .width = 7},
    {"1us 1ms  1s", NULL, median_latency, NULL, has_percentiles, ON_SCREEN, LOOK_HISTOGRAM, LATENCY_BINS,
     .needs_room = 60},
    {"Running", "running_percent", running, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Preempt", "preempted_percent", preempted, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Blocked", "blocked_percent", blocked, show_percent, splits_time, ANYWHERE, .width = 8},
    {"Idling",  "idle_wait_percent", idle_waiting, show_whole_percent, marks_idle, IN_TEXT | IN_DATA,
     .width = 6},
    {"Throttled", "throttled_percent", throttled, show_known_percent, has_stall_shares, ANYWHERE,
     .width = 10},
    {"Pressure", "pressure_percent", pressure, show_known_percent, has_stall_shares, ANYWHERE,
     .width = 9},
    {"Trend",   NULL, rise, NULL, shows_trend, ON_SCREEN, LOOK_TREND, TREND_POINTS, .needs_room = 70},
    {0},
};

const struct column figures_after_keys[] = {
    {"User",   "user_percent", load_user, show_whole_percent, rows_are_cpus, ANYWHERE, .width = 5},
    {"Kernel", "kernel_percent", load_kernel, show_whole_percent, rows_are_cpus, ANYWHERE,
     .width = 7},
    {"Idle",   "idle_percent", load_idle, show_whole_percent, rows_are_cpus, ANYWHERE, .width = 5},
    {"Load",   NULL, load_busy, NULL, rows_are_cpus, ON_SCREEN, LOOK_LOAD, .needs_room = 70},
    {"State",  "state", NULL, NULL, rows_are_hosts, ANYWHERE, LOOK_NAME, .width = 24, .text = host_state_text},
    {0},
};
/* clang-format on */
