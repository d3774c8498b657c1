/*
 * A block request is often issued by a kernel thread, and it ends in whatever task is interrupted.
 * The reader gives the samples of all its steps to the thread that created it.
 */
#pragma once

#include "engine/model/requests.h"

/* All zeroes is a start. */
struct request_owners {
    struct open_requests requests;
    uint64_t since; /* a request from before may have ended unseen */
};

/* Forgets all requests, and keeps none that begins before `time`. It frees all memory. */
void request_owners_forget(struct request_owners *owners, uint64_t time);
/*
 * Takes a sample of any task, and changes it into one of the request's owner. `is_of_target` tells
 * of the task that it was taken in. Returns whether the owner is the target's. A sample without an
 * owner goes to the idle task, and is only the whole machine's.
 */
bool request_owners_assign(struct request_owners *owners, const struct event_kind *kind,
                           struct sample_record *sample, bool is_of_target, bool is_whole_machine);
