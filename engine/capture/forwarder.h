/* Judges each record of the rings, and decodes those that the engine is to have into its queue. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/exec_watch.h"
#include "engine/capture/heap_hits.h"
#include "engine/capture/held_walks.h"
#include "engine/capture/request_owners.h"
#include "engine/capture/scope.h"
#include "engine/model/open_calls.h"

struct forwarder {
    /* The reader sets these three. */
    struct queue *queue;
    struct handover *handover; /* while incoming and outgoing events both write; or NULL */
    bool may_lend;             /* stacks, so that the engine reads them in their rings */

    bool has_lent;           /* the stack of the last record that was taken */
    bool has_heard_samples;  /* of the first event, of the target or not */
    uint64_t last_side_band; /* the time of the latest such record that was sent, or 0 */

    struct capture *capture;
    struct scope *scope;
    struct exec_watch *execs; /* or NULL */
    struct open_calls probed_calls;
    struct request_owners requests;
    struct held_walks walks;
    struct heap_hits heap_hits;
    uint64_t fault_samples;
    struct record *decoded; /* room for one; or NULL */
    int32_t own_pid;
    int32_t newest_helper; /* or 0 */
};

/* It borrows all three. `execs` may be NULL. */
void forwarder_init(struct forwarder *forwarder, struct capture *capture, struct scope *scope,
                    struct exec_watch *execs);
void forwarder_destroy(struct forwarder *forwarder);
/*
 * Takes the next record in time, from a ring of `list`. While the queue is full it waits, and so
 * the record waits in its ring. False if the record is corrupt.
 */
bool forwarder_take(struct forwarder *forwarder, struct event_list *list,
                    const struct perf_event_header *raw, int cpu);
/* Whether a RECORD_TIMING is to be sent. It takes out the sums that are not wanted. */
bool forwarder_wants_timing(const struct forwarder *forwarder, struct sample_record *record);
