/*
 * Notes tell where a profile falls short, and what would help. A list is a GArray of struct note.
 */
#pragma once

#include "engine/base/text.h"
#include "engine/model/source.h"
#include "engine/model/tally.h"
#include "symbols/symbol.h"

struct note {
    struct text *brief; /* a word or two, for the header */
    struct text *text, *remedy;
    bool is_progress; /* it passes by itself */
    bool is_slight;   /* it concerns too few samples to change the picture */
};

enum { NAME_FAILURES = NAME_NO_LINES + 1, UNNAMED_EXAMPLES = 3 };

/* The samples that have no name for one reason. */
struct unnamed_tally {
    uint64_t weight;
    const struct text *dsos[UNNAMED_EXAMPLES];
    const char *remedy; /* a particular one, or NULL */
};

/* What is on already. A remedy is chosen to fit. */
struct remedy_context {
    struct setup setup;
    bool is_recorded;
    bool has_deepest_stacks;
    bool has_servers, may_download; /* for debug files */
    bool has_off_cpu;
};

/*
 * What a run with this source has turned on. `may_download` says whether debug files are fetched.
 */
struct remedy_context remedy_context_of(const struct source *source, bool may_download);

/* Returns an empty list, which owns the texts of its notes. Free it with g_array_unref(). */
GArray *notes_new(void);
/* Appends a note. It takes over `brief` and `text`, and copies `remedy`, which may be "". */
void notes_add(GArray *notes, struct text *brief, struct text *text, const char *remedy);
/* Appends the note that a source sent, unless the list has one with the same text. */
void notes_add_record(GArray *notes, const struct note_record *record);
/* Appends copies of `others`. No copy counts as progress. */
void notes_add_all(GArray *notes, const GArray *others);
/* Appends a note for each tally that is not 0 and tells of a shortcoming, such as lost samples. */
void notes_add_tallies(GArray *notes, const uint64_t tallies[TALLIES],
                       const struct remedy_context *context);
/* Appends a note for each cause of missing names that concerns at least 0.1% of `total_weight`. */
void notes_add_unnamed(GArray *notes, const struct unnamed_tally unnamed[NAME_FAILURES],
                       uint64_t total_weight, const struct remedy_context *context);
/*
 * Appends a note on stacks that lack their outer callers, if they are at least 0.1% of the weight.
 */
void notes_add_cut(GArray *notes, uint64_t cut_weight, uint64_t total_weight,
                   const struct remedy_context *context);
/* For a view with Total, of a range in which only `percent` of the weight has stacks. */
void notes_add_partial_stacks(GArray *notes, double percent, uint64_t from, uint64_t to);
/* The same when the event has none at all, though other samples have. */
void notes_add_no_stacks(GArray *notes, const char *event);
/* For calls that are compared with a baseline in which some or all samples have no stacks. */
void notes_add_partial_baseline(GArray *notes, bool has_stacks);
/* For a runtime's functions that are compared with a baseline of native frames alone. */
void notes_add_native_baseline(GArray *notes);
/* Appends the note that the default rate has been divided by `slowdown`. */
void notes_add_slowdown(GArray *notes, unsigned slowdown);

/*
 * Counts a weight without a name, and keeps the first few libraries as examples. It borrows `dso`.
 */
void unnamed_tally_add(struct unnamed_tally *tally, const struct text *dso, uint64_t weight);

/*
 * Whether the note tells of something that makes the profile less than true, or dear. The others
 * are plain information, such as what is normal for the machine.
 */
bool note_is_warning(const struct note *note);

/* The note at `index`, valid until the list changes. */
static inline const struct note *notes_at(const GArray *notes, size_t index)
{
    return &g_array_index(notes, struct note, index);
}
