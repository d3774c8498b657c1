/* Readings that are taken rather than recorded: CPU load, the machine's state, and viewer's own
 * cost. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/scope.h"

struct gauges;

/* Takes the first reading, which the next is measured from. It borrows both. */
struct gauges *gauges_new(const struct capture *capture, const struct scope *scope);
/* The first call takes a millisecond. Until then there is no estimate of the overhead. */
void gauges_calibrate(struct gauges *gauges);
/* Starts afresh if these are other CPUs than before. */
void gauges_follow(struct gauges *gauges, struct cpu_map *cpus);
/* Accepts NULL. */
void gauges_free(struct gauges *gauges);
/* Sends the change since the last reading, stamped with `time`. */
void gauges_send(struct gauges *gauges, struct queue *queue, uint64_t time);
