/* The part of the store that a query is about. */
#pragma once

#include "engine/query/query.h"

struct selection {
    struct profile *profile;
    const struct query *query;
    const struct slice *first, *end;
    uint64_t from, to;
    bool with_running; /* the off-CPU event's cells for time on the CPU */
};

/* Whole slices only, up to the one that holds `end`, and at least one unless the floor forbids. */
struct selection selection_make(struct profile *profile, const struct query *query, uint64_t end);

/* Moves on to the next cell that the filters admit. A subject starts out as zeroes. */
bool selection_next(const struct selection *selection, struct subject *subject);

#define FOR_EACH_SUBJECT(subject, selection)                                                       \
    for (struct subject subject = {0}; selection_next(selection, &(subject));)

/* The key's value. If that needs source lines, they are asked for. */
static inline struct value selection_value(const struct selection *selection, const struct key *key,
                                           const struct subject *subject)
{
    if (key->needs_lines && !subject->frame->lines_asked)
        stacks_want_lines(&selection->profile->stacks, subject->frame_id);
    if (key->of_home) {
        int number =
            key->of_home(topology_home(selection->profile->source->homes, subject->cell->cpu));
        return (struct value){.id = (uint64_t)number, .number = number};
    }

    return key->field ? field_value(selection->profile, key->field, subject->cell)
                      : key->of(subject);
}

/* For a cell from outside the store. Fills in its subject. */
bool selection_admits(const struct selection *selection, const struct cell *cell,
                      struct subject *subject);
bool selection_in_focus(const struct selection *selection, const struct subject *subject);
/* Applies only the filters by socket and node. */
bool selection_admits_cpu(const struct selection *selection, const struct subject *subject);
