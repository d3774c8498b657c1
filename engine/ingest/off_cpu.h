/* Follows each thread on and off the CPU, and charges the time to the stack that it left with. */
#pragma once

#include "engine/ingest/ingest.h"

/* The kernel writes the sample, then the switch out, and later the switch in. */
void off_cpu_keep_stack(struct profile *profile, const struct sample_record *sample);
void off_cpu_switch(struct profile *profile, const struct count_record *change);
/* Charges a thread up to `time`, after which its state is `state`. */
void off_cpu_enter(struct profile *profile, struct thread *thread, uint64_t time,
                   enum thread_state state);
/* Charges every thread up to `time`, so that a long sleep counts in each slice that it spans. */
void off_cpu_charge_all(struct profile *profile, uint64_t time);
/*
 * Charges every thread up to `time`, where a gap begins. Its state is then unknown until a scan or
 * a switch after the gap tells it.
 */
void off_cpu_forget(struct profile *profile, uint64_t time);
