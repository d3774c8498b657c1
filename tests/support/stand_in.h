/* Stands in for what this machine lacks: hardware counters, PMUs in sysfs, and other kernels. */
#pragma once

#include "engine/capture/live.h"
#include "engine/engine.h"

/* Until the test ends, the file reads as `contents`, and its folders list only such files. */
void stand_in_file(const char *path, const char *contents);
/*
 * Sees each event before the kernel does. It may change the event, or return an errno to refuse it.
 */
void stand_in_kernel(int (*judge)(struct perf_event_attr *attr, int32_t tid, int cpu));
/* For a judge: makes a hardware event into this software event, and leaves any other alone. */
void count_in_software(struct perf_event_attr *attr, enum perf_sw_ids event);
/* A kernel whose hardware events open, and never give a sample. */
void stand_in_silent_counters(void);

/* Runs a capture of `pid` to its end in this process, and returns its rows by symbol. */
const struct snapshot *capture_here(struct capture_request request, int pid);
/* The notes' texts and remedies, in one string. */
const char *notes_of(const struct snapshot *snapshot);
