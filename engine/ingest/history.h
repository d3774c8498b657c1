/*
 * Keeps the profile within the memory for its history: old slices merge, the older the longer, what
 * nothing refers to is swept, and if that is not enough, rare samples lose detail.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PINS = 4 };

struct event_ring;

/* What one client is looking at, and so must stay. */
struct hold {
    uint64_t pins[PINS];       /* times that stay the boundaries of slices */
    struct event_ring *events; /* a copy, whose ids are kept good; or NULL */
};

struct retention {
    uint64_t recent;  /* slices this young stay apart, so that a sliding window stays exact */
    GPtrArray *holds; /* struct hold, which the clients own */

    /* For a front end that goes through the run once, from its start to its end. */
    bool keeps_unreported; /* slices from `unreported` on stay apart, however old they get */
    bool forgets_reported; /* those before it are dropped */
    uint64_t unreported;
    size_t most_cells; /* that a slice has when it is sealed; 0 for any number */
};

struct ingest;

/*
 * All of these may give stacks, frames and tasks new ids. An id is good across them only in the
 * places that sweep.c knows.
 */

/* Call it after sealing a slice. */
void history_trim(struct ingest *ingest);
/* Call it between records, at least whenever they can have added a megabyte. Mostly it is quick. */
void history_check(struct ingest *ingest);
/* Sweeps now, and prunes if the tables are still too large. */
void history_sweep(struct ingest *ingest);
/*
 * history_check() for a source that fills the profile, after each sample. Frames keep their ids
 * then. With no budget it does nothing, and the source must stop before ids run out.
 */
void history_check_file(struct ingest *ingest);
/* Visits the event ring of the profile and those of the holds. */
void history_each_event_ring(struct ingest *ingest,
                             void (*visit)(void *context, struct event_ring *ring), void *context);
