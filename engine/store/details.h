/*
 * The values of tracepoint fields that samples are told apart by. Keeping every field would give
 * each event a cell of its own, so only those that a front end asks about are kept.
 */
#pragma once

#include "engine/base/table.h"
#include "engine/model/fields.h"
#include "engine/model/source.h"

#include <assert.h>

enum {
    MAX_DETAILS = 65536,
    DETAIL_OTHER = 1, /* all that came after the table was full */
    DETAIL_BITS = 17, /* of a cell's detail; a latency's bucket is above them */
};

static_assert(MAX_DETAILS + 1 < 1 << DETAIL_BITS, "every id fits");

/* All of it is the key. A text stands as its hash. */
struct detail {
    uint64_t values[MAX_TRACKED_FIELDS];
    uint16_t fields[MAX_TRACKED_FIELDS]; /* their numbers, or 0 */
};

struct details {
    const struct source *source;
    const struct field *tracked[MAX_TRACKED_FIELDS];
    size_t tracked_count;
    size_t lasting_count; /* the first so many stay tracked, whatever is on view */
    struct table table;
    GHashTable *texts;                  /* by hash */
    size_t text_bytes, most_text_bytes; /* with more, new values count as DETAIL_OTHER */
    struct text *other, *absent;
};

/*
 * Starts with no field tracked. `source` has the fields, says how system calls are numbered, and
 * must outlive the details.
 */
void details_init(struct details *details, const struct source *source);
/* Frees the table, and drops its texts. */
void details_destroy(struct details *details);
/*
 * Returns the id of the sample's values of the tracked fields: 0 when nothing is tracked or it has
 * no raw data, and DETAIL_OTHER when they are new and there is no room.
 */
uint32_t details_intern(struct details *details, const struct sample_record *sample,
                        bool is_32_bit);
/* For values from a file: a text is kept first, and stands as the hash that this returns. */
uint64_t details_keep_text(struct details *details, const char *text);
/* Whether a text is kept under this hash, which is the id that it had at first. */
bool details_have_text(const struct details *details, uint64_t hash);
/* If a text is kept under this hash, puts another in its place, and takes a reference to that. */
void details_replace_text(struct details *details, uint64_t hash, struct text *text);
/* Whether the room that is left should be saved for values of which there are few. */
bool details_run_low(const struct details *details);
/* Returns the id of these values, or DETAIL_OTHER when they are new and the table is full. */
uint32_t details_add(struct details *details, const struct detail *detail);
/* The id of the first detail's values, together with the second's for the fields that it lacks. */
uint32_t details_join(struct details *details, uint32_t first, uint32_t second);
/* The id of a detail with this one's system call, and "[other]" for its texts; or DETAIL_OTHER. */
uint32_t details_thin(struct details *details, uint32_t id);
/*
 * Removes the entries whose `keep[id]` is false, and the texts that only they used. It sets
 * `keep[DETAIL_OTHER]`.
 */
void details_sweep(struct details *details, bool *keep);

/*
 * Gives one field's value in a detail, or returns false when that is not known. `text` says why
 * not, or what the value is or stands for. It is borrowed, and NULL for a plain number.
 */
bool details_look_up(const struct details *details, uint32_t detail, const struct field *field,
                     uint64_t *value, struct text **text);

/* The id of the fields' values in a cell's detail, without the bits above it. */
static inline uint32_t detail_id(uint64_t detail)
{
    return detail & ((1 << DETAIL_BITS) - 1);
}
