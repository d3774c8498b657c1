/*
 * Keeps the profile within the memory for its history: old slices merge, the older the longer, what
 * nothing refers to is swept, and if that is not enough, rare samples lose detail.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PINS = 4 };

struct retention {
    size_t budget;         /* bytes; 0 keeps all the detail that ids can tell, in few slices */
    uint64_t recent;       /* slices this young stay apart, so that a sliding window stays exact */
    uint64_t pinned[PINS]; /* times that stay boundaries, because a front end is looking there */

    /* For a front end that goes through the run once, from its start to its end. */
    bool keeps_unreported; /* slices from `unreported` on stay apart, however old they get */
    bool forgets_reported; /* those before it are dropped */
    uint64_t unreported;
};

struct profile;

/*
 * All of these may give stacks, frames and tasks new ids. An id is good across them only in the
 * places that sweep.c knows.
 */

/* Call it after sealing a slice. */
void history_trim(struct profile *profile);
/* Call it between records, at least whenever they can have added a megabyte. Mostly it is quick. */
void history_check(struct profile *profile);
/* Sweeps now, and prunes if the tables are still too large. */
void history_sweep(struct profile *profile);
/*
 * history_check() for a source that fills the profile, after each sample. Frames keep their ids
 * then. With no budget it does nothing, and the source must stop before ids run out.
 */
void history_check_file(struct profile *profile);
