/* Turns records into the profile, and keeps what that takes from one record to the next. */
#pragma once

#include "engine/ingest/cgroups.h"
#include "engine/ingest/chores.h"
#include "engine/ingest/cpu_time.h"
#include "engine/ingest/history.h"
#include "engine/ingest/identities.h"
#include "engine/ingest/objects.h"
#include "engine/ingest/tracker.h"
#include "engine/names/jits.h"
#include "engine/names/loader.h"
#include "engine/names/unwinder.h"
#include "engine/runtimes/runtimes.h"
#include "engine/store/profile.h"
#include "symbols/unwind.h"

/* Follows the records as they go into the profile. */
struct observer {
    /* Comes for each sample that is counted. `user` is its stack's user part, which may be empty.
     */
    void (*hear_sample)(struct observer *observer, struct ingest *ingest,
                        const struct sample_record *sample, const struct trace *user);
    /* Comes for each record, a sample too, after the profile has taken it in. */
    void (*hear)(struct observer *observer, struct ingest *ingest, const struct record *record);
};

/* What has been worked out about a list of callers. The hash is the key. */
struct known_path {
    uint64_t hash;
    uint32_t stack;   /* or 0 */
    uint16_t trusted; /* the count that unwind_check() left, or 0 */
    bool is_whole;    /* by the same check */
};

enum { LATEST_PATHS = 32, LATEST_PATH_DEPTH = 64 };

/* The outer part of a list of addresses that was interned frame by frame, outermost first. */
struct latest_path {
    uint64_t meaning;
    size_t depth;
    struct latest_call {
        uint64_t address;
        uint32_t stack;
    } at[LATEST_PATH_DEPTH];
};

enum { LATEST_LAYOUTS = 64, LATEST_LAYOUT_DEPTH = 63 };

/* Where the frames of a thread's last stack began, in bytes before the end of its copy. */
struct latest_layout {
    uint16_t count, from_end[LATEST_LAYOUT_DEPTH];
};

struct ingest {
    struct profile profile;
    uint64_t slice_end; /* of the open slice, on the records' clock */
    uint64_t gap_until; /* records from before this time may have others missing between them */
    struct retention retention;
    struct trackers trackers;
    struct objects objects;
    struct cpu_times cpu_times;
    struct chores chores;
    struct observer *observer;                     /* or NULL */
    uint32_t any_task, any_frames[MODE_OTHER + 1]; /* stand for all those ignored; 0 at first */

    /* These work on threads of their own. */
    struct loader loader;
    struct jits jits;
    struct unwinder unwinder;
    struct cgroups cgroups;
    struct identities identities;
    struct runtimes runtimes;

    struct table paths; /* struct known_path */
    struct latest_path latest_paths[LATEST_PATHS];
    struct latest_layout latest_layouts[LATEST_LAYOUTS]; /* by a hash of the thread */
    /* Room for the deepest stack. */
    uint64_t *addresses, *stack_pointers, *frame_pointers;
    struct runtime_frame *runtime_frames;
    uint32_t kernel; /* the module of kernel frames; another when its addresses change */
};

/* `slice` and `budget` are the profile's. */
void ingest_init(struct ingest *ingest, const struct source *source, uint64_t slice, size_t budget,
                 struct retention retention);
/* False when a thread is stuck in a file. Then the memory of `ingest` must stay. */
bool ingest_destroy(struct ingest *ingest);
/*
 * Takes in one record. Records come in time order, and RECORD_END is the last. One that is past the
 * open slice seals it first, which may give stacks, frames and tasks new ids.
 */
void ingest_apply(struct ingest *ingest, const struct record *record);
/* Takes in what the other threads have found, and gives them what is waiting. */
void ingest_collect(struct ingest *ingest);
/* Whether names, or facts about cgroups or processes, are being read that an answer would lack. */
bool ingest_is_naming(const struct ingest *ingest);
