/* Two copies of an event write each record twice. These let exactly one of the two through. */
#pragma once

#include <glib.h>

#include "engine/model/record.h"

/*
 * A thread that is born while events are being opened can inherit one copy and be given another.
 * The copy that is heard from first is the one that counts.
 */
struct copies;

struct copies *copies_new(void);
/* Accepts NULL. */
void copies_free(struct copies *copies);
/*
 * Whether the record counts. `id` is the kernel's id of the copy that wrote it, and `event` the
 * number of that event's layout.
 */
bool copies_admit(struct copies *copies, const struct record *record, uint32_t event, uint64_t id);

/*
 * When events are replaced, the new ones start before the old ones stop, so that nothing falls
 * between them. In that overlap both write.
 */
struct handover {
    uint64_t cut;      /* a time at which both ran */
    GHashTable *twins; /* by CPU, record type and event: the thread of the last new record */
};

/* Call it after the new events are enabled and before the old ones are disabled. */
void handover_init(struct handover *handover, uint64_t cut);
void handover_destroy(struct handover *handover);
/* Whether a record counts. For a sample of an event that is sampled at a rate, whose two copies are
 * independent. */
bool handover_admits_sampled(const struct handover *handover, uint64_t time, bool is_old);
/* The same for a record that both write at the same occurrence. They must come in time order. */
bool handover_admits_exact(struct handover *handover, const struct record *record, uint16_t event,
                           bool is_old);
