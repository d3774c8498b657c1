/*
 * Tells from records, and so for the very moment, whether a process is within one cgroup. Samples
 * carry the id of their cgroup in version 2. For version 1 a tracepoint reports each move.
 */
#pragma once

#include "engine/events/event_spec.h"
#include "engine/model/record.h"

/* That a process is within the cgroup in one hierarchy, or that it is not. */
struct cgroup_membership {
    int32_t pid;
    uint64_t hierarchy; /* its bit */
    bool is_within;
};

struct cgroup_watch;

/* NULL where records cannot tell: in a container, or without the tracepoint where it is needed. */
struct cgroup_watch *cgroup_watch_new(const char *path, int cpu);
/* Accepts NULL. */
void cgroup_watch_free(struct cgroup_watch *watch);

/* Has an event write what the watch needs. */
void cgroup_watch_prepare(const struct cgroup_watch *watch, struct perf_event_attr *attr);
/* The tracepoint, to be opened on every CPU; or NULL. */
const struct event_spec *cgroup_watch_moves(const struct cgroup_watch *watch);

/* Takes in a PERF_RECORD_CGROUP. */
void cgroup_watch_add_cgroup(struct cgroup_watch *watch, const struct perf_event_header *raw);
/* Looks at the file system again, after such records may have been lost. */
void cgroup_watch_refresh(struct cgroup_watch *watch);
/* What a sample with PERF_SAMPLE_CGROUP says. */
struct cgroup_membership cgroup_watch_read_sample(const struct cgroup_watch *watch,
                                                  const struct perf_event_attr *attr,
                                                  const struct perf_event_header *raw, int32_t pid);
/* What a sample of the tracepoint says. False if that does not matter. */
bool cgroup_watch_read_move(const struct cgroup_watch *watch, struct sample_record *move,
                            struct cgroup_membership *membership);
