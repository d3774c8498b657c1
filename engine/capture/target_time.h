/* Reads how long the target has run on CPUs, for the estimate of what it loses. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/capture/scope.h"
#include "engine/model/overhead.h"

/* It starts as zeroes. */
struct target_time {
    int32_t pid;    /* the process that a question is about, or 0 */
    uint64_t total; /* at the last reading */
    bool is_known;
};

/*
 * Sets the record's `pid`, and its `target_time` since the last call. That is left at 0 where the
 * samples tell it, and is the record's `busy_time` where nothing does.
 */
void target_time_read(struct target_time *last, const struct capture *capture,
                      const struct scope *scope, struct cost_record *record);
