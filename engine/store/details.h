/*
 * The values of tracepoint fields that samples are told apart by. Keeping every field would give
 * each event a cell of its own, so only those that a front end asks about are kept.
 */
#pragma once

#include "engine/base/table.h"
#include "engine/model/fields.h"
#include "engine/model/source.h"

enum {
    MAX_DETAILS = 65536,
    DETAIL_OTHER = 1, /* all that came after the table was full */
    DETAIL_BITS = 17, /* of a cell's detail; a latency's bucket is above them */
};

/* All of it is the key. A text stands as its hash. */
struct detail {
    uint64_t values[MAX_TRACKED_FIELDS];
    uint16_t fields[MAX_TRACKED_FIELDS]; /* their numbers, or 0 */
};

struct details {
    const struct source *source;
    const struct field *tracked[MAX_TRACKED_FIELDS];
    size_t tracked_count;
    struct table table;
    GHashTable *texts;                  /* by hash */
    size_t text_bytes, most_text_bytes; /* with more, new values count as DETAIL_OTHER */
    struct text *other, *absent;
};

/* `source` has the fields, and says how system calls are numbered. */
void details_init(struct details *details, const struct source *source);
void details_destroy(struct details *details);
/* 0 when nothing is tracked. */
uint32_t details_intern(struct details *details, const struct sample_record *sample,
                        bool is_32_bit);
/* For values from a file: a text is kept first, and stands as the hash that this returns. */
uint64_t details_keep_text(struct details *details, const char *text);
uint32_t details_add(struct details *details, const struct detail *detail);
void details_sweep(struct details *details, bool *keep);

/* False when the value is not known. `text` says why not, or what the value is or stands for. */
bool details_look_up(const struct details *details, uint32_t detail, const struct field *field,
                     uint64_t *value, struct text **text);

static inline uint32_t detail_id(uint64_t detail)
{
    return detail & ((1 << DETAIL_BITS) - 1);
}
