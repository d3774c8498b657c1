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
    /* Returns whether the record is lent: it must stay as it is until `reclaim` has returned. */
    bool (*record)(void *context, size_t set, const struct perf_event_header *raw, int cpu);
    /* Comes in the place where the stretch begins. */
    void (*overflow)(void *context, size_t set, struct overflow overflow);
    void *context;
    /* Returns once no lent record is needed any more. It may be NULL if none is ever lent. */
    void (*reclaim)(void *context);
};

/* How many bytes wait in the rings. */
uint64_t merge_backlog(const struct ring_set *sets, size_t set_count);

/*
 * Visits the records from before `horizon`, a time that has already passed. Whatever caused such a
 * record, a mapping made on another CPU say, was written earlier still, so it comes first. Of
 * records with the same time, those of an earlier set come first. Afterwards none is lent.
 */
void merge_rings(const struct ring_set *sets, size_t set_count, uint64_t horizon,
                 const struct merge_visitor *visitor);
