/* Puts the hosts' intervals on the run's one line of time. */
#pragma once

#include "engine/model/source.h"

/* The `run` of a source that is a struct fleet. */
void merge_run(struct source *source, struct queue *queue, const struct cadence *cadence,
               int stop_bell);
