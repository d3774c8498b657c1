/*
 * Reads many rings as one, in time order, without copying: a record stays in its ring until its
 * turn has come and it has been used.
 */
#pragma once

#include "engine/capture/decode.h"
#include "engine/capture/ring.h"

/* Rings whose records one decoder knows. */
struct ring_set {
    struct ring *rings;
    size_t count;
    struct decoder *decoder;
};

/* A stretch of time in which one ring took no records. */
struct overflow {
    int cpu;
    uint64_t from, until; /* `until` is FOREVER when no later record has been written yet */
    uint64_t lost;        /* how many records; 0 when the ring was full and no more is known */
    bool is_corruption;   /* they were written, and could not be read */
};

/* `set` is an index into the sets that are merged. */
struct merge_visitor {
    void (*record)(void *context, size_t set, const struct perf_event_header *raw, int cpu);
    /* Comes in the place where the stretch begins. */
    void (*overflow)(void *context, size_t set, struct overflow overflow);
    void *context;
};

/*
 * Visits the records from before `horizon`, a time that has already passed. Whatever caused such a
 * record, a mapping made on another CPU say, was written earlier still, so it comes first. Of
 * records with the same time, those of an earlier set come first.
 */
void merge_rings(const struct ring_set *sets, size_t set_count, uint64_t horizon,
                 const struct merge_visitor *visitor);
