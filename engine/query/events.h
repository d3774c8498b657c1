/* The latest events, decoded: a snapshot whose rows are events, the newest first. */
#pragma once

#include "engine/query/selection.h"
#include "engine/query/snapshot.h"

enum event_key {
    EVENT_KEY_TIME,
    EVENT_KEY_CPU,
    EVENT_KEY_THREAD,
    EVENT_KEY_NAME,
    EVENT_KEY_FIELDS,
    EVENT_KEY_STACK,
    EVENT_KEYS
};

/* Between the functions of a stack, innermost first. */
#define STACK_SEPARATOR " ← "

void events_build(struct snapshot *snapshot, const struct selection *selection);
