/* How each of the hosts of a run is doing. */
#pragma once

#include "engine/base/text.h"
#include "engine/model/machine_state.h"

/* A time of the run from which one connection has sent its samples. */
struct host_span {
    uint64_t from, to;
};

struct host_state {
    struct text *name;    /* as the user typed it */
    struct text *trouble; /* why nothing comes from it now; or NULL */
    struct text *remedy;  /* for that; or NULL */
    uint64_t missed;      /* nanoseconds of the run from which it has sent nothing */
    bool has_stacks;
    GArray *notes; /* struct note; empty in a copy */
    GArray *spans; /* struct host_span, in order; empty in a copy */
    /* In its latest interval. */
    struct machine_state machine;
    GArray *loads; /* struct load, by CPU */
};

/* Returns a GArray of struct host_state, with one for each of the names, which end with NULL. */
GArray *host_states_new(char *const *names);
/* Returns a copy that another thread can own; NULL for NULL. */
GArray *host_states_copy(const GArray *states);
/* The state of the host whose name has this id, or NULL. It accepts NULL. */
const struct host_state *host_states_find(const GArray *states, uint64_t id);
/* Says that the connection that began at `span.from` has reached `span.to`. */
void host_extend_span(struct host_state *state, struct host_span span);
/* How much of this time of the run the host has sent samples from. */
uint64_t host_time_within(const struct host_state *state, struct host_span range);
/* Of all its CPUs, in its latest interval. */
double host_busy_percent(const struct host_state *state);
/* Appends a note for each host that is missing or has been, and those of the hosts themselves. */
void host_states_add_notes(const GArray *states, GArray *notes);

static inline struct host_state *host_states_at(const GArray *states, size_t index)
{
    return &g_array_index(states, struct host_state, index);
}
