/*
 * Gives unwinding its rules. A worker reads each file's table on first need. The aggregation thread
 * waits a moment for that, with samples queuing behind it, and otherwise goes on with cut stacks.
 * Lookups in a table that has come touch no file, and need no helper process.
 */
#pragma once

#include "engine/base/worker.h"
#include "engine/names/helper_note.h"
#include "engine/store/stacks.h"
#include "symbols/unwind.h"

enum { RECENT_RULES = 16384, RECENT_VERSION_BITS = 44, RECENT_RULE_BITS = 20 };

struct unwinder {
    struct stacks *stacks;
    struct worker *worker;
    struct mailbox done;
    GPtrArray *loading; /* modules */
    struct helper_note helper_note;
    struct table rules; /* the few different ones, which frames refer to */
    struct recent_rule {
        uint64_t address;
        uint64_t maps_version
            : RECENT_VERSION_BITS; /* its low bits, which last for years of mappings */
        uint64_t rule : RECENT_RULE_BITS;
    } * recent; /* by address, which spares the search for a mapping */
};

/* The rules for one stack. */
struct rule_lookup {
    struct unwinder *unwinder;
    const struct thread *thread;
    bool lacked_table; /* set once a rule was not to be had, so the result is not one to keep */
};

/* For code whose functions' bounds are not at hand. */
static inline bool addresses_are_near(uint64_t a, uint64_t b)
{
    enum { USUAL_FUNCTION = 512 };
    return MAX(a, b) - MIN(a, b) < USUAL_FUNCTION;
}

void unwinder_init(struct unwinder *unwinder, struct stacks *stacks);
/* See worker_stop(). */
bool unwinder_destroy(struct unwinder *unwinder);
/* For struct unwind_input, with a struct rule_lookup as its context. */
const struct rule *unwinder_rule_at(void *context, uint64_t address);
/* Whether two addresses are in one function. Without tables, whether they are near. */
bool unwinder_is_same_function(struct rule_lookup *lookup, uint64_t a, uint64_t b);
/* Tells of a file that lost rules to a failure of the helper process. */
void unwinder_add_notes(const struct unwinder *unwinder, GArray *notes);
/* Marks the modules that are being read, and forgets the rules that no frame has. */
void unwinder_sweep(struct unwinder *unwinder, bool *used_modules);
