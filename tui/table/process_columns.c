#include "tui/table/process_columns.h"

/* Whether a column is worth showing is judged by so many rows. */
enum { ROWS_JUDGED = 256 };

enum { ANYWHERE = ON_SCREEN | IN_TEXT | IN_DATA };

#define ONE_CPU_AT_MOST 1.3

static const struct process_facts *facts_of(struct figures figures)
{
    return &figures.snapshot->processes[figures.row];
}

/* NAN has no place in an order. */
static double or_lowest(double number)
{
    return isnan(number) ? -(double)INFINITY : number;
}

static double resident(struct figures figures)
{
    return or_lowest(facts_of(figures)->usage.resident_bytes);
}

static double growth(struct figures figures)
{
    return or_lowest(facts_of(figures)->usage.resident_growth);
}

static double read_rate(struct figures figures)
{
    return or_lowest(facts_of(figures)->usage.read_rate);
}

static double write_rate(struct figures figures)
{
    return or_lowest(facts_of(figures)->usage.write_rate);
}

static double parent_pid(struct figures figures)
{
    return facts_of(figures)->parent_pid ?: -1;
}

static double start(struct figures figures)
{
    return facts_of(figures)->name ? clock_seconds(facts_of(figures)->started) : -1;
}

static double wall_time(struct figures figures)
{
    const struct process_facts *facts = facts_of(figures);
    uint64_t end = facts->ended ?: figures.snapshot->to;
    return facts->name ? clock_seconds(clock_span(facts->started, end)) : -1;
}

static double sampled_cpu_seconds(struct figures figures)
{
    const struct event_kind *kind = &figures.snapshot->source->events[figures.event];
    const struct measure *measure = snapshot_measure(figures.snapshot, figures.row, figures.event);
    return kind->tracks_time ? clock_seconds(measure_cpu_time(measure, kind)) : -1;
}

/* Since its birth. Samples tell that only if the range reaches back so far. */
static double cpu_seconds(struct figures figures)
{
    const struct process_facts *facts = facts_of(figures);
    if (!isnan(facts->usage.cpu_seconds))
        return facts->usage.cpu_seconds;
    bool is_all_sampled = facts->started && facts->started >= figures.snapshot->from;
    return is_all_sampled ? sampled_cpu_seconds(figures) : -1;
}

static double busy_cpus(struct figures figures)
{
    return isnan(facts_of(figures)->busy_cpus) ? -1 : facts_of(figures)->busy_cpus;
}

/* So that the earliest comes first. */
static double earliness(struct figures figures)
{
    return -start(figures);
}

double figures_subtree_percent(struct figures figures)
{
    return percent_of(snapshot_measure(figures.snapshot, figures.row, figures.event)->total,
                      figures.snapshot->totals[figures.event].weight);
}

static const char *user_of(const struct snapshot *snapshot, size_t row)
{
    return snapshot->processes[row].user ? snapshot->processes[row].user->chars : "-";
}

static const char *command_of(const struct snapshot *snapshot, size_t row)
{
    int key = query_key_index(&snapshot->query, &fixed_keys[KEY_PID]);
    return (snapshot->processes[row].cmdline ?: snapshot_values(snapshot, row)[key].text)->chars;
}

static const struct number_text unknown = {"-"};

static struct number_text show_known_bytes(double bytes)
{
    return bytes < 0 ? unknown : show_bytes(bytes);
}

static struct number_text show_known_rate(double rate)
{
    if (rate < 0)
        return unknown;
    return rate < 1 ? (struct number_text){"0"} : show_byte_rate(rate);
}

static struct number_text show_growth(double rate)
{
    if (isinf(rate))
        return unknown;
    return show_signed(show_byte_rate, rate);
}

static struct number_text show_known_amount(double number)
{
    return number < 0 ? unknown : show_amount(number);
}

static struct number_text show_known_integer(double number)
{
    return number < 0 ? unknown : show_integer(number);
}

struct number_text life_bar(const struct snapshot *snapshot, size_t row, int width)
{
    const struct process_facts *facts = &snapshot->processes[row];
    struct number_text bar = {0};
    size_t count = (size_t)CLAMP(width, 1, (int)sizeof bar.chars - 1);
    uint64_t step = (snapshot->to - snapshot->from) / count + 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t from = MAX(snapshot->from + i * step, facts->started),
                 to = MIN(snapshot->from + (i + 1) * step, facts->ended ?: snapshot->to);
        if (!facts->name || from >= to)
            bar.chars[i] = LIFE_OUTSIDE;
        else if (busy_cpus_between(snapshot->busy_cpus, from, to) <= ONE_CPU_AT_MOST)
            bar.chars[i] = LIFE_ALONE;
        else
            bar.chars[i] = LIFE_AMONG_OTHERS;
    }
    return bar;
}

static bool has_key(const struct layout_request *request, enum key_id key)
{
    return query_key_index(&request->snapshot->query, &fixed_keys[key]) >= 0;
}

/* Only the screen adds to rows by PID: the columns of a report are what scripts rely on. */
static bool rows_are_processes(const struct layout_request *request)
{
    return request->medium == ON_SCREEN && request->snapshot->query.key_count == 1 &&
           has_key(request, KEY_PID);
}

struct known_facts {
    size_t rows, cmdlines, users, parents, usages, starts, ends;
};

static struct known_facts count_known(const struct snapshot *snapshot)
{
    struct known_facts known = {.rows = MIN(snapshot->row_count, ROWS_JUDGED)};
    for (size_t i = 0; i < known.rows; i++) {
        const struct process_facts *facts =
            &snapshot->processes[i * snapshot->row_count / known.rows];
        known.cmdlines += facts->cmdline != NULL;
        known.users += facts->user != NULL;
        known.parents += facts->parent_pid != 0;
        known.usages += facts->usage.resident_bytes >= 0;
        known.starts += facts->started != 0;
        known.ends += facts->ended != 0;
    }
    return known;
}

static bool is_running(const struct snapshot *snapshot)
{
    return snapshot->source->is_live && !snapshot->ending;
}

static bool has_users(const struct layout_request *request)
{
    return rows_are_processes(request) &&
           (is_running(request->snapshot) || count_known(request->snapshot).users);
}

static bool has_parents(const struct layout_request *request)
{
    return rows_are_processes(request) && !request->snapshot->query.with_ancestors &&
           (is_running(request->snapshot) || count_known(request->snapshot).parents);
}

static bool has_usage(const struct layout_request *request)
{
    return rows_are_processes(request) &&
           (is_running(request->snapshot) || count_known(request->snapshot).usages);
}

static bool rows_are_commands(const struct layout_request *request)
{
    return has_key(request, KEY_CMDLINE) && !request->snapshot->source->is_timeless;
}

/* Whether processes that were born in the run keep half a CPU busy, and do most of the work. */
static bool is_busy_with_new(const struct layout_request *request)
{
    const struct snapshot *snapshot = request->snapshot;
    const struct event_kind *kind = &snapshot->source->events[request->event];
    uint64_t of_new = 0, of_all = measure_cpu_time(&snapshot->totals[request->event], kind);
    for (size_t row = 0; row < snapshot->row_count; row++)
        if (snapshot->processes[row].started)
            of_new += measure_cpu_time(snapshot_measure(snapshot, row, request->event), kind);
    return kind->tracks_time && of_new > MAX(of_all, snapshot->to - snapshot->from) / 2;
}

/*
 * As in a build. A whole machine always has some that come and go, which are not the point unless
 * they are its work, and a server that was joined may have new workers that stay.
 */
static bool are_mostly_new(const struct layout_request *request)
{
    struct known_facts known = count_known(request->snapshot);
    const struct source *source = request->snapshot->source;
    bool is_command = source->events->attr.enable_on_exec || source_is_whole_run(source);
    bool are_passing = is_command || 3 * known.ends >= known.rows;
    if (!rows_are_processes(request) || !are_passing || known.starts <= 1)
        return false;
    return source->is_whole_machine ? is_busy_with_new(request)
                                    : 4 * known.starts >= 3 * known.rows;
}

static bool has_lives(const struct layout_request *request)
{
    return rows_are_commands(request) || are_mostly_new(request);
}

static bool has_cpu_seconds(const struct layout_request *request)
{
    return has_usage(request) || are_mostly_new(request);
}

/* clang-format off */
static const struct column subtree_column =
    {"Subtree", NULL, figures_subtree_percent, show_percent, NULL, ON_SCREEN, .width = 8};

static const struct column process_figures[] = {
    {"User",    NULL, NULL, NULL, has_users, ON_SCREEN, LOOK_NAME, 8, .needs_room = 68, .text = user_of},
    {"PPID",    NULL, parent_pid, show_known_integer, has_parents, ON_SCREEN, .width = 7, 100},
    {"Memory",  NULL, resident, show_known_bytes, has_usage, ON_SCREEN, .width = 7, 66},
    {"Growth",  NULL, growth, show_growth, has_usage, ON_SCREEN, .width = 10, 104},
    {"Read",    NULL, read_rate, show_known_rate, has_usage, ON_SCREEN, .width = 9, 112},
    {"Write",   NULL, write_rate, show_known_rate, has_usage, ON_SCREEN, .width = 9, 108},
    {"CPU s",   NULL, cpu_seconds, show_known_amount, has_cpu_seconds, ON_SCREEN, .width = 6, 67},
    {"CPU s",   "cpu_seconds", sampled_cpu_seconds, show_known_amount, rows_are_commands, ANYWHERE,
     .width = 6, 67},
    {"Start s", "start_seconds", start, show_known_amount, has_lives, ANYWHERE, .width = 8, 64},
    {"Wall s",  "wall_seconds", wall_time, show_known_amount, has_lives, ANYWHERE, .width = 7, 55},
    {"Busy",    "busy_cpus", busy_cpus, show_known_amount, has_lives, ANYWHERE, .width = 5, 65},
    {"Life █=1 CPU", NULL, earliness, NULL, has_lives, ON_SCREEN, LOOK_LIFE, 13, .needs_room = 60},
    {"Life (# is one CPU busy)", NULL, earliness, NULL, has_lives, IN_TEXT, LOOK_LIFE, .width = 30},
    {0},
};
/* clang-format on */

bool column_is_command(const struct column *column)
{
    return column->key == &fixed_keys[KEY_CMDLINE] || column->text == command_of;
}

bool column_is_from_proc(const struct column *column)
{
    return column->text || column->number == resident || column->number == growth ||
           column->number == read_rate || column->number == write_rate ||
           column->number == cpu_seconds;
}

static void insert(struct columns *columns, size_t at, const struct column *column, size_t event)
{
    g_assert(columns->count < MAX_COLUMNS && at <= columns->count);
    memmove(columns->at + at + 1, columns->at + at, (columns->count++ - at) * sizeof *column);
    columns->at[at] = *column;
    columns->at[at].event = event;
}

/* Returns where the rows' processes are named, and names them by their command lines if it may. */
static size_t name_by_command(struct columns *columns, const struct layout_request *request)
{
    const struct snapshot *snapshot = request->snapshot;
    bool uses_cmdlines = request->medium == ON_SCREEN && !has_key(request, KEY_CMDLINE) &&
                         (snapshot->source->is_live || count_known(snapshot).cmdlines);
    size_t named_at = columns->count;
    for (size_t i = 0; i < columns->count; i++) {
        struct column *column = &columns->at[i];
        bool is_process = column->key == &fixed_keys[KEY_PID] && column->look == LOOK_NAME;
        if (is_process && uses_cmdlines) {
            column->title = "Command";
            column->text = command_of;
        }
        if (is_process || column_is_command(column))
            named_at = MIN(named_at, i);
    }
    return request->medium == IN_DATA ? columns->count : named_at;
}

/* What is known of the process says more than a second picture of its share. */
static void put_pictures_last(struct columns *columns, const struct layout_request *request)
{
    enum { ROOM_FOR_CORES = 106, ROOM_FOR_TREND = 125, ROOM_FOR_BAR = 190 };
    enum { ROOM_FOR_FIRST = 67, ROOM_FOR_SECOND = 90 };
    bool is_crowded = has_lives(request) || query_is_process_tree(&request->snapshot->query);
    for (struct column *column = columns->at; column < columns->at + columns->count; column++) {
        if (column->look == LOOK_TREND)
            column->needs_room = ROOM_FOR_TREND;
        else if (column->look == LOOK_BAR)
            column->needs_room = ROOM_FOR_BAR;
        else if (is_crowded && !g_strcmp0(column->field, "cores"))
            column->needs_room = ROOM_FOR_CORES;
        /* Among processes that stay, who grows says more than who has run since when. */
        else if (!is_crowded && column->number == growth)
            column->needs_room = ROOM_FOR_FIRST;
        else if (!is_crowded && column->number == cpu_seconds)
            column->needs_room = ROOM_FOR_SECOND;
    }
}

void process_columns_add(struct columns *columns, const struct layout_request *request)
{
    /* The outer levels of a hierarchy may have no process. */
    if (!request->snapshot->processes || request->snapshot->query.is_hierarchy)
        return;
    size_t at = name_by_command(columns, request), count = columns->count;
    for (const struct column *column = process_figures; column->title; column++)
        if (column->media & request->medium && column->applies(request))
            insert(columns, at++, column, request->event);
    if (columns->count > count)
        put_pictures_last(columns, request);
    if (query_is_process_tree(&request->snapshot->query))
        insert(columns, 0, &subtree_column, request->event);
}
