/*
 * A tracker derives an event from records: time off the CPU from switches, latency from entries and
 * exits. A new one is a file that defines a struct tracker_type, and a line in tracker.c. The rest
 * of viewer knows its event only by what the event_kind says.
 */
#pragma once

#include "engine/ingest/timings.h"
#include "engine/model/source.h"
#include "engine/store/tasks.h"

enum { MAX_TRACKERS = 8 };

/* A tracker in one run. */
struct tracker {
    const struct tracker_type *type;
    struct ingest *ingest;
    unsigned event;   /* the number of its first event */
    uint16_t *events; /* that of its event for each topic */
    unsigned index;   /* among the run's trackers */
    void *state;      /* `state_size` bytes, which start as zeroes */
};

/* May change the cell's key. */
typedef void cell_visitor(void *context, struct cell *cell);

/* `declare` and `forget` are needed, and the other functions may be NULL. */
struct tracker_type {
    const char *name; /* of its event; NULL if `declare` only takes over events that there are */
    enum detail_meaning detail;
    bool weighs_time;
    uint64_t frequency; /* if it is a clock of its own, whose weight is time on a CPU; else 0 */
    size_t state_size;
    uint64_t records; /* a RECORD_BIT() for each type of record that `hear` gets */

    /* Whether a source with these events has what it needs. It may give them roles. */
    bool (*declare)(struct kinds *kinds);
    /* The same for the events of a topic, which are the last. */
    bool (*declare_topic)(struct kinds *kinds, unsigned topic);
    /* Comes after the tasks have taken the record in. */
    void (*hear)(struct tracker *tracker, const struct record *record);
    /* Comes for each sample once it is counted, or in place of that if its event holds bytes.
     * `cell` has its key. */
    void (*hear_sample)(struct tracker *tracker, struct thread *thread,
                        const struct sample_record *sample, struct cell cell);
    /* Comes for each sum of what the kernel has timed. */
    void (*hear_timing)(struct tracker *tracker, struct thread *thread,
                        const struct timing *timing);
    /* The thread is about to exit, or to be replaced by an exec. */
    void (*end_thread)(struct tracker *tracker, struct thread *thread, uint64_t time);
    /* The last slice is about to end. */
    void (*end_run)(struct tracker *tracker, uint64_t time);
    /* The open slice is about to be sealed. */
    void (*end_slice)(struct tracker *tracker, uint64_t time);
    /*
     * A gap begins at `time`, and nothing may be paired or charged across it. After this call the
     * ingest's `gap_until` tells when it ends.
     */
    void (*forget)(struct tracker *tracker, uint64_t time);
    /* Visits every cell that it keeps, so that their ids stay good. */
    void (*visit_cells)(struct tracker *tracker, cell_visitor *visit, void *context);
    /* Frees what `state` points to. */
    void (*destroy)(struct tracker *tracker);
};

#define RECORD_BIT(type) (UINT64_C(1) << (type))

/* The place for one block from g_malloc() about the thread, which is freed with the thread. */
void **tracker_slot(const struct tracker *tracker, struct thread *thread);

/* That block, or NULL. */
static inline void *tracker_block(const struct tracker *tracker, const struct thread *thread)
{
    return thread->tracked && tracker->index < thread->tracked->len
               ? thread->tracked->pdata[tracker->index]
               : NULL;
}

/* One occurrence of a tracker's event. */
struct derived_sample {
    uint64_t weight;
    struct callchain stack; /* zeroes for none */
    uint32_t detail;        /* as the tracker's type says */
    uint16_t cpu;
};

/* The cell, without samples, that it would be counted in. */
struct cell tracker_cell(const struct tracker *tracker, struct thread *thread,
                         struct derived_sample sample);
/* Counts it for the thread, in the open slice. */
void tracker_count(const struct tracker *tracker, struct thread *thread,
                   struct derived_sample sample);

/*
 * Counts the bytes that some calls or requests moved, and how many of them failed, under the key of
 * `cell`. Its topic must have been given figures.
 */
void tracker_count_figures(const struct tracker *tracker, struct cell cell, uint64_t count,
                           uint64_t bytes, uint64_t errors);
/* Gives a topic the events `bytes` and `errors`, unless it has them. */
void tracker_add_figures(struct kinds *kinds, unsigned topic);

/* Makes the tracker that of the events that hold this. Returns the last that was new, or -1. */
int tracker_take_over(const struct tracker_type *type, struct kinds *kinds, enum holding holds);
/* Adds the tracker's event to a source's own, if it can be derived from them. */
void tracker_declare(const struct tracker_type *type, struct kinds *kinds);
/* Does that for every tracker in the table. It may be called again when events have been added. */
void trackers_declare(struct kinds *kinds);

struct trackers {
    struct tracker each[MAX_TRACKERS];
    size_t count;
    size_t known_events;
    uint64_t records; /* that any of them hears */
};

/* Starts one for each event of the ingest's source that was declared so. */
void trackers_init(struct trackers *trackers, struct ingest *ingest);
/* The same for the events that have been added since. */
void trackers_start_new(struct trackers *trackers, struct ingest *ingest);
void trackers_destroy(struct trackers *trackers);

/* Each of these calls the function of its name in every tracker. */
void trackers_hear_record(struct trackers *trackers, const struct record *record);
void trackers_hear_sample(struct trackers *trackers, struct thread *thread,
                          const struct sample_record *sample, struct cell cell);
void trackers_hear_timing(struct trackers *trackers, struct thread *thread,
                          const struct timing *timing);
void trackers_end_thread(struct trackers *trackers, struct thread *thread, uint64_t time);
void trackers_end_run(struct trackers *trackers, uint64_t time);
void trackers_end_slice(struct trackers *trackers, uint64_t time);
void trackers_forget(struct trackers *trackers, uint64_t time);
void trackers_visit_cells(struct trackers *trackers, cell_visitor *visit, void *context);

static inline void trackers_hear(struct trackers *trackers, const struct record *record)
{
    if (trackers->records & RECORD_BIT(record->type))
        trackers_hear_record(trackers, record);
}
