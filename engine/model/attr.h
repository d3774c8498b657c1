/* The kernel's description of an event, as viewer uses it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* An event that is disabled, with the fields that all events need to share a ring. */
static inline struct perf_event_attr event_attr_new(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .type = type,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .disabled = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* How every sample of such an event begins. */
struct sample_start {
    struct perf_event_header header;
    uint64_t id, ip;
    int32_t pid, tid;
    uint64_t time;
};

/* Whether it writes a sample for every occurrence. */
static inline bool attr_samples_each(const struct perf_event_attr *attr)
{
    return !attr->freq && attr->sample_period == 1;
}

/* Whether it is cpu-clock or task-clock, whose periods are nanoseconds. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Whether it is that generic hardware event, on whichever kind of core. */
static inline bool attr_is_hardware(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_HARDWARE && (attr->config & PERF_HW_EVENT_MASK) == config;
}
