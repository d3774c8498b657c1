/*
 * The answer to a query, which is all that "snapshot" means in the code. (The manual also calls a
 * saved profile so.) It never changes, shares nothing mutable, and is the front end's to free.
 */
#pragma once

#include <math.h>

#include "engine/model/hosts.h"
#include "engine/model/machine_state.h"
#include "engine/model/notes.h"
#include "engine/query/process_facts.h"
#include "engine/query/query.h"

enum { TREND_POINTS = 10 };

struct measure {
    uint64_t samples, weight;
    uint64_t total; /* the weight with that of callees */
    union {
        uint64_t cpu_time; /* for cycles alone; see measure_cpu_time() */
        double byte_ages;  /* of an event that holds bytes: the sum of their ages, in nanoseconds */
    };
};

/* The time on a CPU that the samples stand for; 0 when the event does not tell. */
static inline uint64_t measure_cpu_time(const struct measure *measure,
                                        const struct event_kind *kind)
{
    if (kind->is_clock)
        return measure->weight;
    return kind->tracks_time ? measure->cpu_time : 0;
}

enum { LATENCY_BINS = 12 };

struct latency {
    uint64_t p50, p99, max;
    uint64_t bins[LATENCY_BINS];
};

/* From a microsecond, each four times the last. The last bin has no end. */
static inline uint64_t latency_bin_end(size_t bin)
{
    return UINT64_C(1000) << 2 * bin;
}

struct times {
    uint64_t in[STATES];
};

/*
 * Calls are listed depth first, siblings by name. The first stands for everything and has no row.
 */
struct call {
    uint64_t id; /* the same for the same path in every snapshot */
    uint32_t row, parent;
    uint32_t end; /* the index after its last descendant */
    uint32_t depth;
    uint64_t left; /* the weight before it, in a flame graph */
    uint64_t self, total, samples;
    uint64_t before; /* its total in the baseline */
};

/* Two whole runs of commands are compared by what they spent in all, in seconds or as a count. */
enum comparison_unit { UNIT_NONE, UNIT_CORES, UNIT_RATE, UNIT_PERCENT, UNIT_SECONDS, UNIT_COUNT };

/* The word for the unit in reports and on the screen. */
static inline const char *comparison_unit_name(enum comparison_unit unit)
{
    static const char *const names[] = {
        [UNIT_NONE] = "",          [UNIT_CORES] = "cores",     [UNIT_RATE] = "rate",
        [UNIT_PERCENT] = "points", [UNIT_SECONDS] = "seconds", [UNIT_COUNT] = "count"};
    return names[unit];
}

/* What one of each comes to, in the comparison's unit. */
struct scale {
    double weight, sample;
};

struct comparison {
    enum comparison_unit unit;
    struct scale now, before;
};

struct row {
    uint64_t id;               /* the same for the same values in every snapshot */
    uint64_t before;           /* its weight in the baseline */
    float trend[TREND_POINTS]; /* the weight in each point, oldest first */
    uint8_t kind;              /* enum code_kind */
    uint32_t last_stack_sum;   /* while totals are being counted */
};

/* One slice of the timeline. */
struct timeline_slice {
    uint64_t start, end;
    uint64_t activity;
};

/* The keys of a snapshot of SHAPE_CODE, whose rows are instructions in their order. */
enum code_key {
    CODE_KEY_DSO,
    CODE_KEY_SYMBOL,
    CODE_KEY_OFFSET,
    CODE_KEY_ADDRESS,
    CODE_KEY_INSTRUCTION,
    CODE_KEY_CALLEE,
    CODE_KEY_SRCLINE,
    CODE_KEY_SOURCE,
    CODE_KEYS
};

/* Those of SHAPE_EVENTS, whose rows are single events, the newest first. */
enum event_key {
    EVENT_KEY_TIME,
    EVENT_KEY_CPU,
    EVENT_KEY_THREAD,
    EVENT_KEY_NAME,
    EVENT_KEY_FIELDS,
    EVENT_KEY_STACK,
    EVENT_KEYS
};

/* Between the functions of a stack, innermost first. */
#define STACK_SEPARATOR " ← "

struct snapshot {
    struct query query;
    const struct source *source; /* valid as long as the engine is */
    uint64_t revision;
    uint64_t from, to; /* the time really covered */
    uint64_t now;
    enum ending ending;
    bool names_pending, downloads_pending;

    uint64_t tallies[TALLIES];
    GArray *notes;
    struct cost cost;
    struct overhead overhead;        /* over the whole range */
    struct overhead recent_overhead; /* for the header, which shows a live range's end alone */
    /* By CPU: over the whole range, and for the meters, which show a live range's end alone. */
    struct load *loads, *last_loads;
    size_t load_count, last_load_count;
    struct machine_state machine; /* over the same time as `last_loads` */
    GArray *hosts;                /* struct host_state, as they are now; or NULL */
    struct timeline_slice *timeline;
    size_t timeline_count;

    /*
     * For each event, of the samples that pass the filters. For rows and trees, its `total` is what
     * the rows' and the calls' totals are shares of; see stack_coverage.h.
     */
    struct measure *totals;
    size_t row_count;
    struct row *rows;                  /* in no particular order */
    struct value *values;              /* for each row, one for each key */
    struct measure *measures;          /* for each row, one for each measured event */
    size_t unmeasured_events;          /* the last so many, which the query leaves out */
    float trend_seconds[TREND_POINTS]; /* what each point covers; 0 before the range */
    uint64_t cut_weight;               /* of the query's event, in stacks that are not whole */
    uint64_t page_bytes[PAGE_KINDS];   /* if the query's event holds pages */
    bool has_totals, splits_time;
    bool is_partly_without_stacks; /* with `has_totals`: some of the query's event's samples are */
    double percent_with_stacks;    /* then, of its weight */
    struct times *times;           /* for each row, with `splits_time` */
    struct latency *wait_lengths;  /* for each row, if the source has waits with reasons */
    struct latency *latencies;     /* for each row, if the source has that event */
    struct wait_rows *waits;       /* if the query lists waits, or marks the idle ones */
    struct stall_shares *stall_shares; /* for each row, if rows are cgroups as they are now */

    /* If a key is pid, tid or cmdline: one for each row. Otherwise NULL. */
    struct process_facts *processes;
    size_t process_count;
    struct busy_cpus *busy_cpus; /* with `processes`, if the samples tell; or NULL */

    struct subtotals *subtotals; /* for a hierarchy with more than one key */
    struct call *calls;          /* for SHAPE_TREE */
    size_t call_count;
    struct comparison comparison; /* in a tree its scales are for the calls, and else for rows */
    struct breakdown *breakdown;  /* for SHAPE_BREAKDOWN */
    struct archive *archive;      /* for SHAPE_ARCHIVE */
    struct code
        *code; /* for SHAPE_CODE; NULL while it is being read, or when nothing is in focus */
};

/* Frees all that the snapshot holds. It accepts NULL, and any thread may call it. */
void snapshot_free(struct snapshot *snapshot);

/* A row's values, one for each of the query's keys. */
static inline const struct value *snapshot_values(const struct snapshot *snapshot, size_t row)
{
    return &snapshot->values[row * snapshot->query.key_count];
}

/* How many measures each row has. */
static inline size_t snapshot_measured_events(const struct snapshot *snapshot)
{
    return snapshot->source->event_count - snapshot->unmeasured_events;
}

/* What a row has of one event. */
static inline const struct measure *snapshot_measure(const struct snapshot *snapshot, size_t row,
                                                     size_t event)
{
    static const struct measure none;
    size_t events = snapshot_measured_events(snapshot);
    return event < events ? &snapshot->measures[row * events + event] : &none;
}

/* The length of the time that is covered. It is never 0, so that it can be divided by. */
static inline double snapshot_seconds(const struct snapshot *snapshot)
{
    return clock_seconds(MAX(snapshot->to - snapshot->from, 1));
}

/* A row's weight per second in one point of its trend. */
static inline double snapshot_trend(const struct snapshot *snapshot, size_t row, size_t point)
{
    float seconds = snapshot->trend_seconds[point];
    return seconds > 0 ? (double)(snapshot->rows[row].trend[point] / seconds) : 0;
}

typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* The text of a row's last key, which in a tree is its function. */
static inline const char *snapshot_name(const struct snapshot *snapshot, size_t row)
{
    return snapshot_values(snapshot, row)[snapshot->query.key_count - 1].text->chars;
}

/* How much a weight has grown since the baseline, in the comparison's unit. */
static inline double comparison_change(const struct comparison *comparison, uint64_t now,
                                       uint64_t before)
{
    return (double)now * comparison->now.weight - (double)before * comparison->before.weight;
}

/* Whether a change is more than three standard deviations of counting samples. */
static inline bool comparison_is_clear(const struct comparison *comparison, uint64_t now,
                                       uint64_t before)
{
    double change = comparison_change(comparison, now, before),
           level = MAX((double)now * comparison->now.weight,
                       (double)before * comparison->before.weight) -
                   fabs(change) / 2;
    return change * change > 9 * level * (comparison->now.sample + comparison->before.sample);
}

/* The row's percentiles and histogram, or NULL if the event has none. */
static inline const struct latency *snapshot_latency(const struct snapshot *snapshot, size_t row,
                                                     size_t event)
{
    enum detail_meaning detail = snapshot->source->events[event].detail;
    if (detail == DETAIL_STATE && snapshot->wait_lengths)
        return &snapshot->wait_lengths[row];
    return detail == DETAIL_LATENCY && snapshot->latencies ? &snapshot->latencies[row] : NULL;
}

/* The percentage of the time in which all calls of allocators were watched. */
static inline double snapshot_watched_percent(const struct snapshot *snapshot)
{
    double time = (double)snapshot->tallies[TALLY_HEAP_TIME];
    return time > 0 ? 100 - 100 * (double)snapshot->tallies[TALLY_HEAP_PARTLY_WATCHED] / time : 100;
}

/* Whether most of the pages that are counted are malloc's. */
static inline bool snapshot_grows_in_heap(const struct snapshot *snapshot)
{
    const uint64_t *bytes = snapshot->page_bytes;
    return bytes[PAGES_HEAP] > bytes[PAGES_ANONYMOUS] + bytes[PAGES_FILE] + bytes[PAGES_SHARED];
}
