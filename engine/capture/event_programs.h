/* Joins open events to the BPF programs that run before their samples, or write through them. */
#pragma once

#include "engine/capture/event_list.h"

/*
 * Has the event's program, if it has one, run for this descriptor. An event that refuses the
 * program has no walks, and is as good as ever for the rest.
 */
void event_attach_program(struct walkers *walkers, struct event *event, int fd);
/* Has the event's timer, or its strings, or else the walkers, write through `fd` on that CPU. */
void event_give_output(const struct walkers *walkers, const struct event *event, int cpu, int fd);
