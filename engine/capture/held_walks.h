/*
 * A walk is written just before its sample, on the same CPU. It is held until that comes, which may
 * be in the next pass, in another ring, or never.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

#include "engine/capture/walk_protocol.h"
#include "engine/model/record.h"

/* All zeroes at first. */
struct held_walks {
    GPtrArray *by_cpu;
};

void held_walks_destroy(struct held_walks *walks);
/* Takes a sample of the event that writes walks, in place of the CPU's last. */
void held_walks_add(struct held_walks *walks, int cpu, const struct perf_event_header *raw);
/* Call it when records of a CPU may be missing. */
void held_walks_forget(struct held_walks *walks, int cpu);
/*
 * Call it for every other sample, wanted or not, with the program of its event. Returns its walk,
 * which is valid until the next is added; or NULL.
 */
const struct walk_record *held_walks_take(struct held_walks *walks, int cpu, enum dispatch dispatch,
                                          const struct perf_event_header *raw);
