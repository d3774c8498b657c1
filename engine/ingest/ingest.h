/* Everything that the engine knows, and how each record changes it. One thread owns it. */
#pragma once

#include "engine/model/open_calls.h"
#include "engine/names/code.h"
#include "engine/ingest/cgroups.h"
#include "engine/ingest/cpu_time.h"
#include "engine/store/details.h"
#include "engine/ingest/history.h"
#include "engine/model/notes.h"
#include "engine/store/store.h"
#include "engine/store/event_ring.h"
#include "engine/store/tasks.h"
#include "engine/names/unwinder.h"
#include "engine/model/source.h"
#include "symbols/unwind.h"

struct logged_sample {
    struct cell cell;
    uint64_t time;
};

/* Hears each record after the profile has taken it in. */
struct observer {
    void (*hear)(struct observer *observer, struct profile *profile, const struct record *record);
};

struct known_path {
    uint64_t hash;
    uint32_t stack;
};

/* What a question does not tell samples apart by. */
struct ignored {
    bool stacks, cpus, tasks, code;
};

struct profile {
    const struct source *source;
    struct cadence cadence;
    struct retention retention;
    struct tasks tasks;
    struct modules modules;
    struct stacks stacks;
    struct store store;
    struct loader loader;
    struct jits jits;
    struct code_cache code;
    struct unwinder unwinder;
    struct table paths;  /* struct known_path */
    uint64_t *addresses; /* room for the deepest stack */
    bool has_off_cpu;
    struct ignored ignored;                        /* by the only question that there will be */
    uint32_t any_task, any_frames[MODE_OTHER + 1]; /* stand for all those ignored; 0 at first */
    struct details details;
    struct cpu_times cpu_times;

    GHashTable *cgroups; /* NULL unless the source is live */
    unsigned slowdown;   /* what the rate is divided by */
    unsigned latency_event;
    struct open_calls timed_calls;       /* struct timed_call */
    struct event_ring *stream, *held_stream; /* either may be NULL */
    uint64_t held_at;
    GArray *log;              /* every sample, if a front end needs that; or NULL */
    struct observer *observer;          /* or NULL */
    struct trace last_trace;  /* the user part of the last sample's stack */
    struct profile *baseline; /* from a file, or NULL */
    uint32_t
        kernel; /* the module of kernel frames; a new one whenever its addresses change meaning */
    GArray *notes; /* struct note, from the source */

    uint64_t slice_end;  /* of the open slice, on the records' clock */
    uint64_t gap_until;  /* records from before this time may have others missing between them */
    uint64_t unfollowed; /* nanoseconds that are not in TALLY_UNFOLLOWED yet */
    enum ending ending;
    struct cost {
        uint64_t at, cpu_time; /* the last reading that `share` is measured from */
        double share;          /* of one core */
        uint64_t resident_bytes;
    } cost;
};

void profile_init(struct profile *profile, const struct source *source, uint64_t slice,
                  struct retention retention);
/* False when a helper thread is stuck in a file. Then the profile's memory must stay. */
bool profile_destroy(struct profile *profile);
void profile_apply(struct profile *profile, const struct record *record);
/* Takes in what the helper threads have found, and gives them what is waiting. */
void profile_collect(struct profile *profile);
/* Whether names are being read from files. */
bool profile_is_naming(const struct profile *profile);

/* The time since the start up to which the store is sealed. */
static inline uint64_t profile_now(const struct profile *profile)
{
    return profile->store.open.start;
}
