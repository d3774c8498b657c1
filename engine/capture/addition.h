/* Events that are added to a run that is under way, and their names. */
#pragma once

#include "engine/capture/event_list.h"
#include "engine/capture/target.h"
#include "engine/capture/timing/choice.h"
#include "engine/events/event_spec.h"
#include "engine/model/source.h"

struct addition {
    struct event_specs specs;
    int32_t pid;                /* the one process that they are for; 0 for the whole target */
    struct event_range numbers; /* given when they are first opened */
    char *topic;                /* or NULL */
    char *identity; /* the same for additions that share their numbers; NULL without a topic */
    bool has_stacks, has_switches;
    struct timer *timer; /* of its waits or system calls; or NULL */
    GByteArray *notes;   /* a batch: why it has none */
};

/*
 * Parses what is to be added, which may read the target's files, and loads its timer. Any thread
 * may call it. NULL on failure.
 */
struct addition *addition_new(const struct target *target, const struct event_addition *wanted,
                              const struct timing_limits *limits, struct error *error);
/* Its events must have been closed. */
void addition_free(struct addition *addition);
/*
 * A name for an added event that none of `kinds` has: "name", "name@PID" for one process or
 * "name@TOPIC", and "name#2" when there has been one of that name. The caller frees it.
 */
char *addition_name_event(const struct kinds *kinds, const struct addition *addition,
                          const char *event);
