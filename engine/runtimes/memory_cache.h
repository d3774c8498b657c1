/*
 * How the aggregation thread reads another process's memory. A read can wait without end, for swap,
 * for a file server, or because the process wants it to. So a worker reads, and is given up on.
 *
 * A block that was read after a sample was taken serves that sample as well as a new read would.
 * Samples arrive in batches, so each block is read once for a batch, and all the blocks that
 * earlier batches used are read together.
 */
#pragma once

#include "engine/base/worker.h"
#include "engine/runtimes/memory.h"

/* What the caches of all processes share. */
struct memory_reader {
    struct worker *worker;
    struct mailbox done;
    GPtrArray *left_behind; /* workers whose read took too long */
    size_t blocks;          /* in all the caches */
};

struct memory_cache {
    struct memory memory;
    struct memory_reader *reader;
    int32_t pid, tid;
    uint64_t since; /* what was read before this time is too old */
    uint64_t refreshed_at, refreshes;
    GHashTable *blocks;     /* by address; NULL while there are none */
    struct fetch_job *late; /* a read that was given up on, until it returns; or NULL */
    bool is_refused;        /* viewer lacks the right */
};

void memory_reader_init(struct memory_reader *reader);
/* See worker_stop(). The caches must have been destroyed. */
bool memory_reader_destroy(struct memory_reader *reader);

void memory_cache_init(struct memory_cache *cache, struct memory_reader *reader, int32_t pid);
void memory_cache_destroy(struct memory_cache *cache);
/* The memory for a sample that a thread took at `time`, on clock_now(). */
struct memory *memory_cache_for(struct memory_cache *cache, int32_t tid, uint64_t time);
/* Drops the blocks if none has been read since `time`. */
void memory_cache_expire(struct memory_cache *cache, uint64_t time);
