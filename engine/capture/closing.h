/*
 * The kernel can take long to close a tracepoint or to remove a probe, so other threads wait for
 * that. Things are closed in the order in which they were added.
 */
#pragma once

#include "engine/events/event_spec.h"

/* The owner keeps a pointer to the latest, which starts as NULL. */
struct closing;

/* Takes over the array and its descriptors. */
void closing_add_descriptors(struct closing **latest, GArray *fds);
/* Takes over the specs and their probes, and leaves zeroes. Add their events' descriptors first. */
void closing_add_specs(struct closing **latest, struct event_specs *specs);
/* Returns once all that was added is closed, and leaves NULL. */
void closing_wait(struct closing **latest);
