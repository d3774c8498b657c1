#include "engine/runtimes/memory_cache.h"

#include <errno.h>
#include <limits.h>
#include <sys/uio.h>

#include "engine/base/clock.h"

#define READ_PATIENCE (250 * MILLISECOND)

enum {
    BLOCK_SIZE = 512,
    MOST_BLOCKS = 16 * 1024, /* in all the caches */
    LARGEST_READ = 1 << 20,
    PAGE = 4096,         /* a miss reads all of it, which costs little more than one block does */
    KEPT_REFRESHES = 24, /* reading a block this often in vain costs about what one miss does */
    MOST_LEFT_BEHIND = 16,
};

struct block {
    uint64_t address; /* the key */
    uint64_t read_at;
    uint64_t used_in;   /* the cache's `refreshes` */
    bool is_used;       /* else it only came with its page */
    bool is_used_again; /* for another batch, so it is likely to be wanted for more */
    bool is_readable;
    uint8_t bytes[BLOCK_SIZE];
};

/* It owns its blocks while the worker has it. */
struct fetch_job {
    struct job job;
    struct memory_cache *cache; /* NULL once that is gone */
    struct worker *worker;
    struct memory_reader *reader;
    int32_t pid, tid;
    GPtrArray *blocks;
    bool is_refused;
};

void memory_reader_init(struct memory_reader *reader)
{
    *reader = (struct memory_reader){.left_behind = g_ptr_array_new()};
    mailbox_init(&reader->done);
}

bool memory_reader_destroy(struct memory_reader *reader)
{
    if (reader->worker)
        g_ptr_array_add(reader->left_behind, g_steal_pointer(&reader->worker));
    while (reader->left_behind->len)
        if (!worker_stop(g_ptr_array_steal_index_fast(reader->left_behind, 0)))
            return false;
    jobs_finish(&reader->done);
    mailbox_destroy(&reader->done, NULL);
    g_ptr_array_unref(reader->left_behind);
    return true;
}

/* Reads blocks up to the first that cannot be read, and returns how many it has dealt with. */
static size_t read_blocks(struct fetch_job *job, struct block **blocks, size_t count)
{
    struct iovec local[IOV_MAX], remote[IOV_MAX];
    uint64_t now = clock_now();
    size_t ranges = 0;
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){blocks[i]->bytes, BLOCK_SIZE};
        /* The kernel looks up each range's pages anew. */
        if (i && blocks[i]->address == blocks[i - 1]->address + BLOCK_SIZE)
            remote[ranges - 1].iov_len += BLOCK_SIZE;
        else
            remote[ranges++] = (struct iovec){GSIZE_TO_POINTER(blocks[i]->address), BLOCK_SIZE};
        blocks[i]->read_at = now;
        blocks[i]->is_readable = false;
    }
    /* The first thread may have ended, and so may the sample's. */
    ssize_t size = process_vm_readv(job->pid, local, count, remote, ranges, 0);
    if (size < 0 && errno == ESRCH)
        size = process_vm_readv(job->tid, local, count, remote, ranges, 0);
    if (size < 0 && errno != EFAULT) {
        job->is_refused = errno == EPERM;
        return count;
    }
    size_t whole = (size_t)MAX(size, 0) / BLOCK_SIZE;
    for (size_t i = 0; i < whole; i++)
        blocks[i]->is_readable = true;
    return MIN(whole + 1, count);
}

static void run_fetch(struct job *base)
{
    struct fetch_job *job = (struct fetch_job *)base;
    struct block **blocks = (struct block **)job->blocks->pdata;
    for (size_t done = 0; done < job->blocks->len;)
        done += read_blocks(job, blocks + done, MIN(job->blocks->len - done, IOV_MAX));
}

/* A block may have been read twice, for its use and with its page. The first has its history. */
static void keep_block(struct memory_cache *cache, struct block *block)
{
    if (g_hash_table_contains(cache->blocks, block)) {
        g_free(block);
        return;
    }
    g_hash_table_insert(cache->blocks, block, block);
    cache->reader->blocks++;
}

static void finish_fetch(struct job *base)
{
    struct fetch_job *job = (struct fetch_job *)base;
    struct memory_cache *cache = job->cache;
    if (g_ptr_array_remove_fast(job->reader->left_behind, job->worker))
        worker_stop(job->worker);
    if (cache) {
        cache->late = NULL;
        cache->is_refused = job->is_refused;
        if (!cache->blocks)
            cache->blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        for (size_t i = 0; i < job->blocks->len; i++)
            keep_block(cache, job->blocks->pdata[i]);
    }
    g_ptr_array_set_free_func(job->blocks, cache ? NULL : g_free);
    g_ptr_array_unref(job->blocks);
    g_free(job);
}

/* Takes over the blocks, and puts them in the cache unless the read is too slow. */
static void fetch(struct memory_cache *cache, GPtrArray *blocks)
{
    struct memory_reader *reader = cache->reader;
    if (!reader->worker)
        reader->worker = worker_new("viewer-memory", &reader->done);
    struct fetch_job *job = g_new(struct fetch_job, 1);
    *job = (struct fetch_job){.job = {run_fetch, finish_fetch},
                              .cache = cache,
                              .worker = reader->worker,
                              .reader = reader,
                              .pid = cache->pid,
                              .tid = cache->tid,
                              .blocks = blocks};
    cache->late = job;
    worker_submit(reader->worker, &job->job);
    uint64_t deadline = clock_now() + READ_PATIENCE;
    while (cache->late && jobs_finish_next(&reader->done, deadline)) {
    }
    if (cache->late)
        g_ptr_array_add(reader->left_behind, g_steal_pointer(&reader->worker));
}

static void drop_blocks(struct memory_cache *cache)
{
    if (cache->blocks)
        cache->reader->blocks -= g_hash_table_size(cache->blocks);
    g_clear_pointer(&cache->blocks, g_hash_table_unref);
}

static struct block *find_block(const struct memory_cache *cache, uint64_t address)
{
    return cache->blocks ? g_hash_table_lookup(cache->blocks, &address) : NULL;
}

/*
 * Moves to `wanted` the blocks that several batches have used of late. Most are used only once, as
 * a name is. Those stay for a while, out of date, so that a second use is noticed.
 */
static void take_recent_blocks(struct memory_cache *cache, GPtrArray *wanted)
{
    cache->refreshes++;
    cache->refreshed_at = clock_now();
    if (!cache->blocks)
        return;
    cache->reader->blocks -= g_hash_table_size(cache->blocks);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, cache->blocks);
    for (struct block *block; g_hash_table_iter_next(&iterator, NULL, (void **)&block);) {
        if (!block->is_readable || !block->is_used ||
            block->used_in + KEPT_REFRESHES < cache->refreshes) {
            g_hash_table_iter_remove(&iterator);
        } else if (block->is_used_again) {
            g_hash_table_iter_steal(&iterator);
            g_ptr_array_add(wanted, block);
        } else {
            block->read_at = 0;
        }
    }
    cache->reader->blocks += g_hash_table_size(cache->blocks);
}

/* Brings in the blocks from the one at `first` to that which holds the address before `end`. */
static void load_range(struct memory_cache *cache, uint64_t first, uint64_t end)
{
    struct memory_reader *reader = cache->reader;
    if (cache->late || reader->left_behind->len)
        jobs_finish(&reader->done);
    if (cache->late || reader->left_behind->len >= MOST_LEFT_BEHIND)
        return;
    if (reader->blocks >= MOST_BLOCKS)
        drop_blocks(cache);
    GPtrArray *wanted = g_ptr_array_new();
    if (cache->refreshed_at < cache->since)
        take_recent_blocks(cache, wanted);
    for (uint64_t address = first - first % PAGE; address < end || address % PAGE;
         address += BLOCK_SIZE) {
        struct block *block = find_block(cache, address);
        if (block) {
            g_hash_table_steal(cache->blocks, block);
            reader->blocks--;
        } else {
            block = g_new(struct block, 1);
            block->address = address;
            block->is_used = block->is_used_again = false;
        }
        g_ptr_array_add(wanted, block);
    }
    fetch(cache, wanted);
}

static bool read_cached(struct memory *memory, uint64_t address, void *to, size_t size)
{
    struct memory_cache *cache = (struct memory_cache *)memory;
    /* No process has memory at either end of the address space, and bad pointers often do. */
    if (address < BLOCK_SIZE || address > INT64_MAX || size > LARGEST_READ || cache->is_refused)
        return false;
    for (uint64_t end = address + size; address < end;) {
        uint64_t first = address - address % BLOCK_SIZE;
        struct block *block = find_block(cache, first);
        if (!block || block->read_at < cache->since) {
            load_range(cache, first, end);
            block = find_block(cache, first);
        }
        if (!block || block->read_at < cache->since || !block->is_readable)
            return false;
        block->is_used_again |= block->is_used && block->used_in != cache->refreshes;
        block->is_used = true;
        block->used_in = cache->refreshes;
        size_t part = MIN(end, first + BLOCK_SIZE) - address;
        to = mempcpy(to, block->bytes + (address - first), part);
        address += part;
    }
    return true;
}

void memory_cache_init(struct memory_cache *cache, struct memory_reader *reader, int32_t pid)
{
    *cache = (struct memory_cache){.memory = {read_cached}, .reader = reader, .pid = pid};
}

void memory_cache_destroy(struct memory_cache *cache)
{
    if (cache->late)
        cache->late->cache = NULL;
    drop_blocks(cache);
}

struct memory *memory_cache_for(struct memory_cache *cache, int32_t tid, uint64_t time)
{
    cache->tid = tid;
    cache->since = time;
    return &cache->memory;
}

void memory_cache_expire(struct memory_cache *cache, uint64_t time)
{
    if (cache->refreshed_at < time)
        drop_blocks(cache);
}
