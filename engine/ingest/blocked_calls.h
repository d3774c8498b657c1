/*
 * Where the kernel does not time waits, /proc still tells which system call a blocked thread is in,
 * and on what. A thread of its own reads that now and then, so it is mostly long waits that get a
 * reason. A reading has its time, and holds only for a wait that lasted through it.
 */
#pragma once

#include "engine/ingest/reasons.h"

enum { MOST_BLOCKED_CALLS = 128 /* in one batch */ };

struct blocked_call {
    int32_t pid, tid;
    bool is_32_bit;
    /* The answer. */
    uint64_t from, until; /* when it was read; zeroes if nothing was learnt */
    struct cause cause;
    char *object; /* or NULL */
};

/* Gets each call of which something was learnt. It may take its `object` over. */
typedef void blocked_call_listener(void *context, struct blocked_call *call);

/* `machine` is as ELF numbers it. */
struct blocked_calls *blocked_calls_new(unsigned machine, blocked_call_listener *listener,
                                        void *context);
/* Accepts NULL. The listener is not called again. */
void blocked_calls_free(struct blocked_calls *calls);
/* Whether the last batch has been collected, and was sent long enough before `time`. */
bool blocked_calls_are_due(const struct blocked_calls *calls, uint64_t time);
/* Has a batch of struct blocked_call read, and takes it over. */
void blocked_calls_send(struct blocked_calls *calls, GArray *batch);
/* Hands the listener what has been read, before a record of this time. Mostly it does nothing. */
void blocked_calls_collect(struct blocked_calls *calls, uint64_t time);
