/* What a front end asks the engine. A query is a plain value; its times count from the start. */
#pragma once

#include "engine/base/clock.h"
#include "engine/model/code.h"
#include "engine/model/ignored.h"
#include "engine/query/keys.h"

enum { MAX_KEYS = 8, MAX_FILTERS = 24, MAX_SEARCH = 128 };

/* Lets through samples whose value has this id, or any of a list of ids. */
struct filter {
    const struct key *key;
    uint64_t id;
    const GArray *any_of; /* of uint64_t; must outlive the engine */
    bool is_inverse;      /* it lets through all but `id` */
};

/* Picks out frames without leaving any sample out. */
struct focus {
    struct filter filters[MAX_KEYS];
    size_t count;
    const struct text *name; /* of the function, if it is one; borrowed, and not for the engine */
};

enum shape {
    SHAPE_ROWS,
    SHAPE_TREE, /* rows, and the calls between them */
    SHAPE_EVENTS,
    SHAPE_ARCHIVE,
    SHAPE_BREAKDOWN, /* what the samples in focus are made of */
    SHAPE_CODE,      /* the instructions of `function`, else of the heaviest so named or in focus */
};

/* A range of this profile, or else of the one that the engine was given. None when `to` is 0. */
struct baseline {
    uint64_t from, to;
    bool is_a_range;
    bool is_other_hosts; /* the same range, of all hosts but the one that a filter picks */
};

enum { MAX_SHOWN_PROCESSES = 64 };

/* The processes whose facts a front end shows, so that /proc is read for no others. */
struct shown_processes {
    uint64_t serials[MAX_SHOWN_PROCESSES];
    size_t count;
    bool needs_all; /* it sorts or searches by their facts */
};

/* The figure that the user wants rows sorted by. */
enum row_order { ORDER_USUAL, ORDER_SELF, ORDER_TOTAL, ORDER_SAMPLES };

struct query {
    uint64_t end;   /* 0 for the latest refresh; a later time is waited for */
    uint64_t span;  /* back from `end` */
    uint64_t floor; /* nothing from before this */

    struct baseline baseline;
    enum shape shape;
    struct focus focus;
    char search[MAX_SEARCH]; /* for SHAPE_EVENTS */
    struct code_ref function;
    const char *function_name; /* must outlive the engine */
    const struct spike *spike; /* for SHAPE_ARCHIVE, in place of the source's; or NULL */

    const struct key *keys[MAX_KEYS];
    size_t key_count;
    struct filter filters[MAX_FILTERS];
    size_t filter_count;
    /* If not 0, the first so many filters select waits, and the answer is about their wake-ups. */
    size_t wait_filter_count;
    bool hide_kernel, hide_user;
    bool hides_idle, marks_idle; /* waiting; see waits.h */
    bool is_only_held;           /* only the events that hold bytes */
    bool is_one_topic;           /* only the events that share the topic of `event` */
    /* These count samples for the code that called into the kernel and the C library. */
    bool waits_at_callers, occurrences_at_callers;
    bool no_totals, no_lines;
    bool is_native; /* the machine's view of runtimes: their machinery, and not their functions */
    bool may_download; /* debug files, from now on */
    bool inverted;     /* a tree leads from leaves to their callers */
    /* An inverted tree may lack the callers of a call that is too narrow for a flame graph. */
    bool ends_at_narrow_calls;
    bool by_thread;         /* a tree has threads' names as its first level */
    bool by_process;        /* or else those of processes */
    bool with_idle_cpus;    /* grouping by CPU alone gives rows without samples too */
    size_t event;           /* the one that trends and notes are about */
    bool with_ancestors;    /* rows by PID alone include their ancestors, and make a tree */
    bool lets_event_change; /* the user has chosen none, so the answer may be about a better one */

    struct shown_processes shown;

    bool is_hierarchy; /* rows come with subtotals */
    /* For whoever shows the answer. */
    enum row_order order;
    bool shows_samples, shows_weights;

    size_t most_cells; /* that later slices are to have, if intervals are asked for; or 0 */

    uint64_t seen;     /* a snapshot's revision: answer once there is something newer */
    uint64_t patience; /* how long an answer may wait for names */
    uint64_t serial;   /* the front end's, to tell answers apart */
};

/* Where `key` stands among the query's keys, or -1. */
static inline int query_key_index(const struct query *query, const struct key *key)
{
    for (size_t i = 0; i < query->key_count; i++)
        if (query->keys[i] == key)
            return (int)i;
    return -1;
}

/* Whether the answer has this event of the source. */
static inline bool query_has_event(const struct query *query, const struct event_kind *events,
                                   size_t event)
{
    if (query->is_only_held)
        return events[event].holds;
    return !query->is_one_topic || events[event].topic == events[query->event].topic;
}

/* The keys, and after them those of the filters. */
static inline const struct key *query_key_or_filter(const struct query *query, size_t index)
{
    return index < query->key_count ? query->keys[index]
                                    : query->filters[index - query->key_count].key;
}

/* Whether its rows are processes, each with its parent and the total of its subtree. */
static inline bool query_is_process_tree(const struct query *query)
{
    return query->with_ancestors && query->shape == SHAPE_ROWS && query->key_count == 1 &&
           query->keys[0] == &fixed_keys[KEY_PID];
}

/* Whether its rows are hosts. */
static inline bool query_lists_hosts(const struct query *query)
{
    return query->key_count == 1 && query->keys[0] == &fixed_keys[KEY_HOST];
}

/* The id of the name of the one host that it is narrowed to, or 0. */
static inline uint64_t query_host(const struct query *query)
{
    for (size_t i = 0; i < query->filter_count; i++)
        if (query->filters[i].key == &fixed_keys[KEY_HOST])
            return query->filters[i].id;
    return 0;
}

/* Whether its rows are those of the Waits view. */
static inline bool query_lists_waits(const struct query *query)
{
    return query->key_count && key_is_of_waiters(query->keys[0]);
}

/* Whether any key tells of each process what only /proc knows. */
static inline bool query_needs_identities(const struct query *query)
{
    for (size_t i = 0; i < query->key_count; i++)
        if (query->keys[i]->needs_identity)
            return true;
    return false;
}

/* Makes inlined functions rows of their own. */
static inline void query_count_inlined(struct query *query)
{
    int index = query_key_index(query, &fixed_keys[KEY_SYMBOL]);
    if (index >= 0)
        query->keys[index] = &fixed_keys[KEY_INLINED];
}

/* How many of the query's keys depend on the frame alone. */
static inline size_t query_code_keys(const struct query *query)
{
    size_t count = 0;
    for (size_t i = 0; i < query->key_count; i++)
        count += query->keys[i]->of_code;
    return count;
}

/* What samples may differ in without a change to the answer, judging by its keys and filters. */
static inline struct ignored query_ignores(const struct query *query)
{
    struct ignored ignored = {
        .stacks = query->no_totals || !query_code_keys(query),
        .cpus = true,
        .tasks = true,
        .cgroups = true,
        .code = true,
        .fields = true,
    };
    for (size_t i = 0; i < query->key_count + query->filter_count; i++) {
        const struct key *key = query_key_or_filter(query, i);
        bool of_cpu = key == &fixed_keys[KEY_CPU] || key->of_location;
        ignored.code &= !key->of_code;
        ignored.cpus &= !of_cpu;
        ignored.cgroups &= key != &fixed_keys[KEY_CGROUP] && key != &fixed_keys[KEY_CGROUP_UNIT];
        ignored.tasks &= of_cpu || key->of_code || key->field;
    }
    return ignored;
}
