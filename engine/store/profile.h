/*
 * What is known about a run: its samples, and all that they refer to. It is data only. Ingest
 * writes it, queries read it as const, and both do so on the aggregation thread.
 */
#pragma once

#include "engine/model/hosts.h"
#include "engine/model/ignored.h"
#include "engine/model/notes.h"
#include "engine/model/source.h"
#include "engine/store/busy.h"
#include "engine/store/details.h"
#include "engine/store/event_ring.h"
#include "engine/store/stacks.h"
#include "engine/store/store.h"
#include "engine/store/tasks.h"

struct logged_sample {
    struct cell cell;
    uint64_t time;
    struct text *fields; /* a tracepoint's, described; or NULL */
};

/* An array of struct logged_sample, which holds a reference to the fields of each. */
GArray *sample_log_new(void);

struct profile {
    const struct source *source;
    struct cadence cadence;
    size_t budget;          /* bytes; 0 keeps all the detail that ids can tell, in few slices */
    struct ignored ignored; /* by the only query that there will be */

    struct store store;
    struct tasks tasks;
    struct modules modules;
    struct stacks stacks;
    struct details details;
    struct busy_time *busy;
    struct event_ring *events; /* NULL unless single events are worth looking at */
    GArray *log;               /* struct logged_sample, if a front end needs each one; or NULL */

    GArray *hosts;       /* struct host_state, if the source has hosts; else NULL */
    size_t better_event; /* names most of the first event's time better than that does; or 0 */
    GArray *notes;       /* struct note, from the source */
    unsigned slowdown;   /* what the rate is divided by */
    struct cost cost;
    enum ending ending;
};

/* An empty profile, whose slices are `slice` long. */
void profile_init(struct profile *profile, const struct source *source, uint64_t slice,
                  size_t budget);
/* Goes on to the source that describes the events after RECORD_EVENTS_CHANGED. */
void profile_follow_source(struct profile *profile);
/* Its modules must have been swept and freed, which takes the loader. */
void profile_destroy(struct profile *profile);

/* The time since the start up to which the store is sealed. */
static inline uint64_t profile_now(const struct profile *profile)
{
    return profile->store.open.start;
}
