/*
 * Keeps the account of what the kernel dropped. A ring tells when it took no records, and the
 * events' counters tell how many of whose; each slice is charged for its part of that time.
 */
#pragma once

#include "engine/base/queue.h"
#include "engine/capture/event_list.h"

struct losses {
    GArray *uncounted; /* overflows whose rings' counters have not been read yet */
    GArray *unsent;    /* struct loss */
    bool of_tracking;  /* records of mappings or tasks were among them; the caller resets it */
};

void losses_init(struct losses *losses);
void losses_destroy(struct losses *losses);

/* Takes in an overflow of one of the list's rings. False if nothing was lost after all. */
bool losses_add_overflow(struct losses *losses, struct event_list *list, struct overflow overflow);
/* Reads the counters for those overflows. Their lists must still be open. */
void losses_count(struct losses *losses);
/* Sends a RECORD_LOST for what was lost before `time`, or for everything if that is FOREVER. */
void losses_send(struct losses *losses, struct queue *queue, uint64_t time);
