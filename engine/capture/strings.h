/*
 * Newer kernels put the paths that a system call is given into its tracepoint's data. For older
 * ones a BPF program writes them just ahead of the sample, and this puts them in the same place.
 */
#pragma once

#include "engine/events/event_spec.h"
#include "engine/model/kinds.h"
#include "engine/model/record.h"

/*
 * Starts to read the strings that the specs' tracepoints lack, and adds them to their descriptions.
 * NULL if they lack none; or if BPF cannot be had, which is told in the batch `notes`.
 */
struct strings *strings_new(struct event_specs *specs, GByteArray *notes);
/* Accepts NULL. */
void strings_free(struct strings *strings);
/* Has the strings of a CPU written by the PERF_COUNT_SW_BPF_OUTPUT event `fd`. */
void strings_set_output(const struct strings *strings, int cpu, int fd);

/* Keeps a sample of that event, for the tracepoint's sample that follows it. */
void strings_hold(struct strings *strings, int cpu, const struct perf_event_header *raw);
/* Adds its strings to a sample, which is in a buffer of RECORD_MAX_SIZE, if its event has any. */
void strings_add_to(struct strings *strings, const struct event_kind *kind,
                    struct sample_record *sample);
