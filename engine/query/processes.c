#include "engine/query/processes.h"

/* How far a reading of /proc may be from the end of a range, and still stand for it. */
#define READING_TOLERANCE (2 * SECOND)

struct row_process {
    struct identity *identity; /* the latest to start; or NULL */
    uint64_t started, ended;   /* of them all; the second is FOREVER while any lives */
};

void row_processes_init(struct row_processes *processes, const struct query *query)
{
    bool has_processes = query_key_index(query, &fixed_keys[KEY_PID]) >= 0 ||
                         query_key_index(query, &fixed_keys[KEY_TID]) >= 0 ||
                         query_key_index(query, &fixed_keys[KEY_CMDLINE]) >= 0;
    processes->rows = has_processes && query->shape == SHAPE_ROWS
                          ? g_array_new(FALSE, TRUE, sizeof(struct row_process))
                          : NULL;
}

static struct row_process alone(struct identity *identity)
{
    return (struct row_process){identity, identity->started, identity->ended ?: FOREVER};
}

void row_processes_add(struct row_processes *processes, size_t row, const struct task *task)
{
    if (row >= processes->rows->len)
        g_array_set_size(processes->rows, (unsigned)row + 1);
    struct row_process *known = &g_array_index(processes->rows, struct row_process, row);
    if (!task->identity || task->identity == known->identity)
        return;
    struct row_process added = alone(task->identity);
    if (known->identity) {
        /* A child shares its parent's command line until it calls exec, and says less. */
        if (task->identity->is_fork || added.started < known->identity->started)
            added.identity = known->identity;
        added.started = MIN(added.started, known->started);
        added.ended = MAX(added.ended, known->ended);
    }
    *known = added;
}

/* A file of counts has only its slices to tell. */
static struct busy_cpus *measure_busy_cpus(const struct profile *profile)
{
    if (!profile->source->events->tracks_time || profile->source->is_timeless)
        return NULL;
    g_autofree struct busy_time *time = g_memdup2(profile->busy, sizeof *time);
    for (size_t i = 0; profile->source->fill && i < profile->store.slices->len; i++) {
        const struct slice *slice = store_slice(&profile->store, i);
        busy_time_spread(time, slice->start, slice->end, slice->tallies[TALLY_ACTIVITY]);
    }
    busy_time_reach(time, profile_now(profile));
    static_assert((int)BUSY_POINTS == (int)BUSY_STEPS, "a point for each step");
    struct busy_cpus *busy = g_new(struct busy_cpus, 1);
    busy->step = busy_time_step(time);
    busy->time_before[0] = 0;
    for (size_t i = 0; i < BUSY_POINTS; i++)
        busy->time_before[i + 1] = busy->time_before[i] + (double)time->in[i];
    return busy;
}

static double rate_between(uint64_t before, uint64_t now, uint64_t span)
{
    return span ? ((double)now - (double)before) / clock_seconds(span) : (double)NAN;
}

/* Growth and rates are over as much of the range as has readings. */
static struct process_usage usage_within(const GArray *readings, uint64_t from, uint64_t to)
{
    struct process_usage usage = {NAN, NAN, NAN, NAN, NAN};
    const struct usage_reading *first = NULL, *last = NULL;
    for (size_t i = 0; readings && i < readings->len; i++) {
        const struct usage_reading *reading = &g_array_index(readings, struct usage_reading, i);
        if (reading->time > to + READING_TOLERANCE || (last && last->time >= to))
            break;
        if (!first || first->time + READING_TOLERANCE < from)
            first = reading;
        last = reading;
    }
    if (!last || last->time + READING_TOLERANCE < to)
        return usage;
    const struct usage_counters *before = &first->counters, *now = &last->counters;
    uint64_t span = last->time - first->time;
    usage.resident_bytes = (double)now->resident_bytes;
    usage.cpu_seconds = clock_seconds(now->cpu_time);
    usage.resident_growth = rate_between(before->resident_bytes, now->resident_bytes, span);
    if (before->has_io && now->has_io) {
        usage.read_rate = rate_between(before->read_bytes, now->read_bytes, span);
        usage.write_rate = rate_between(before->written_bytes, now->written_bytes, span);
    }
    return usage;
}

static struct process_facts facts_of(const struct row_process *process,
                                     const struct snapshot *snapshot, uint64_t start)
{
    const struct identity *identity = process->identity;
    if (!identity)
        return (struct process_facts){.busy_cpus = NAN, .usage = usage_within(NULL, 0, 0)};
    bool has_ended = process->ended < FOREVER && process->ended <= start + snapshot->to;
    struct process_facts facts = {
        .serial = identity->serial,
        .pid = identity->pid,
        .parent_pid = identity->parent_pid,
        .name = text_ref(identity->name),
        .cmdline = text_ref(identity_cmdline(identity)),
        .user = text_ref(identity_user(identity, identity->user_changes)),
        .parent_name = identity->parent ? text_ref(identity->parent->name) : NULL,
        .started = clock_span(start, process->started),
        .ended = has_ended ? MAX(clock_span(start, process->ended), 1) : 0,
        .usage = usage_within(has_ended ? NULL : identity->usage, start + snapshot->from,
                              start + snapshot->to),
    };
    facts.busy_cpus =
        busy_cpus_between(snapshot->busy_cpus, facts.started, facts.ended ?: snapshot->to);
    return facts;
}

/* Gives the ancestors rows too, and returns each row's parent as its row + 1. */
static GArray *add_ancestors(struct row_processes *processes, struct grouping *grouping)
{
    GArray *parents = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t row = 0; row < processes->rows->len; row++) {
        const struct identity *child =
            g_array_index(processes->rows, struct row_process, row).identity;
        struct identity *parent = child ? child->parent : NULL;
        uint32_t index = 0;
        if (parent && parent->serial) {
            const struct task task = {.process_serial = parent->serial,
                                      .pid = parent->pid,
                                      .process_name = parent->name,
                                      .identity = parent};
            const struct resolved_cell idle = {.task = &task, .frame = &(struct frame){0}};
            index = (uint32_t)grouping_row(grouping, &idle) + 1;
            row_processes_add(processes, index - 1, &task);
        }
        g_array_append_val(parents, index);
    }
    return parents;
}

static void total_subtrees(struct snapshot *snapshot)
{
    size_t events = snapshot_measured_events(snapshot);
    for (size_t row = 0; row < snapshot->row_count; row++) {
        size_t above = row + 1;
        for (size_t depth = 0; above && depth <= MAX_GENERATIONS; depth++) {
            for (size_t event = 0; event < events; event++)
                snapshot->measures[(above - 1) * events + event].total +=
                    snapshot_measure(snapshot, row, event)->weight;
            above = snapshot->processes[above - 1].parent;
        }
    }
}

static bool is_shown(const struct shown_processes *shown, uint64_t serial)
{
    for (size_t i = 0; i < shown->count; i++)
        if (shown->serials[i] == serial)
            return true;
    return shown->needs_all;
}

/* A front end has yet to say what it shows of this answer, and most likely that is the heaviest. */
static void want_shown(const GArray *rows, const struct snapshot *snapshot, struct wants *wants)
{
    struct {
        uint64_t weight;
        struct identity *identity;
    } heaviest[MAX_SHOWN_PROCESSES] = {0};
    for (size_t i = 0; i < rows->len; i++) {
        struct identity *identity = g_array_index(rows, struct row_process, i).identity;
        if (!identity || identity->ended)
            continue;
        if (is_shown(&snapshot->query.shown, identity->serial))
            wants_add_identity(wants, identity);
        const struct measure *measure = snapshot_measure(snapshot, i, snapshot->query.event);
        uint64_t weight = MAX(measure->weight, measure->total);
        size_t at = MAX_SHOWN_PROCESSES;
        while (at > 0 && (!heaviest[at - 1].identity || heaviest[at - 1].weight < weight))
            at--;
        if (at == MAX_SHOWN_PROCESSES)
            continue;
        memmove(heaviest + at + 1, heaviest + at,
                (MAX_SHOWN_PROCESSES - at - 1) * sizeof *heaviest);
        heaviest[at].weight = weight;
        heaviest[at].identity = identity;
    }
    for (size_t i = 0; i < MAX_SHOWN_PROCESSES && heaviest[i].identity; i++)
        wants_add_identity(wants, heaviest[i].identity);
}

void row_processes_finish(struct row_processes *processes, struct grouping *grouping,
                          const struct selection *selection)
{
    struct snapshot *snapshot = grouping->snapshot;
    g_autoptr(GArray) rows = processes->rows;
    if (!rows)
        return;
    g_array_set_size(rows, (unsigned)snapshot->row_count);
    g_autoptr(GArray) parents =
        query_is_process_tree(&snapshot->query) ? add_ancestors(processes, grouping) : NULL;
    snapshot->busy_cpus = measure_busy_cpus(selection->profile);
    snapshot->process_count = rows->len;
    snapshot->processes = g_new0(struct process_facts, MAX(rows->len, 1));
    for (size_t i = 0; i < rows->len; i++) {
        snapshot->processes[i] = facts_of(&g_array_index(rows, struct row_process, i), snapshot,
                                          selection->profile->cadence.start);
        snapshot->processes[i].parent = parents ? g_array_index(parents, uint32_t, i) : 0;
    }
    if (parents)
        total_subtrees(snapshot);
    if (selection->profile->source->is_live)
        want_shown(rows, snapshot, selection->wants);
}
