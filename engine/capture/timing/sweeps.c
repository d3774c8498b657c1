#include "engine/capture/timing/sweeps.h"

#include "engine/base/clock.h"
#include "engine/base/number.h"
#include "engine/base/worker.h"
#include "engine/capture/sleepers.h"
#include "engine/capture/timing/mutexes.h"
#include "engine/capture/timing/protocol.h"
#include "engine/model/batch.h"
#include "engine/model/registers.h"
#include "symbols/cursor.h"

/* For sleepers' stacks. One that is later still serves the later slices of its wait. */
#define STACK_PATIENCE (20 * MILLISECOND)

enum { MOST_COPIED = 16 << 20 /* bytes of stacks in one sweep */ };

struct sweeps {
    GQueue records; /* struct sample_record, in time order */
    struct worker *worker;
    struct mailbox done;
    size_t jobs;
};

struct mutex_wait {
    struct record waiter; /* the head of its MESSAGE_ONGOING */
    uint64_t address;
    struct mutex_owner owner;
};

/* Reading another process's memory can block, so a worker adds it to the records. */
struct stacks_job {
    struct job job;
    struct sweeps *sweeps;
    GByteArray *sites;       /* a batch */
    GHashTable *mutex_waits; /* by the waiter's tid */
};

struct sweeps *sweeps_new(void)
{
    struct sweeps *sweeps = g_new0(struct sweeps, 1);
    mailbox_init(&sweeps->done);
    sweeps->worker = worker_new("viewer-stacks", &sweeps->done);
    return sweeps;
}

void sweeps_free(struct sweeps *sweeps)
{
    if (!sweeps || !worker_stop(sweeps->worker))
        return;
    jobs_finish(&sweeps->done);
    mailbox_destroy(&sweeps->done, NULL);
    g_queue_clear_full(&sweeps->records, g_free);
    g_free(sweeps);
}

static int oldest_first(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return COMPARE(((const struct record *)a)->time, ((const struct record *)b)->time);
}

/* The sort is stable, so a description stays ahead of what refers to it. */
static void hold(struct sweeps *sweeps, const GByteArray *batch)
{
    for (size_t at = 0; at < batch->len; at += batch_at(batch, at)->size)
        g_queue_push_tail(&sweeps->records,
                          g_memdup2(batch_at(batch, at), batch_at(batch, at)->size));
    g_queue_sort(&sweeps->records, oldest_first, NULL);
}

static gboolean lacks_owner(void *tid G_GNUC_UNUSED, void *value, void *unused G_GNUC_UNUSED)
{
    struct mutex_wait *wait = value;
    return !mutex_find_owner(&wait->waiter, wait->address, &wait->owner);
}

static void copy_stacks(struct job *job)
{
    struct stacks_job *stacks = (struct stacks_job *)job;
    g_autoptr(GByteArray) bare = g_steal_pointer(&stacks->sites);
    stacks->sites = g_byte_array_new();
    for (size_t at = 0; at < bare->len; at += batch_at(bare, at)->size) {
        const struct record *site = batch_at(bare, at);
        struct sample_record *whole = memcpy(batch_reserve(stacks->sites), site, site->size);
        bool needs_copy = sample_stack(whole)->register_count && stacks->sites->len < MOST_COPIED;
        if (!needs_copy || sleeper_add_copy(whole))
            batch_commit(stacks->sites);
    }
    g_hash_table_foreach_remove(stacks->mutex_waits, lacks_owner, NULL);
}

/* An owner that is found too late goes unnamed in this slice. */
static void name_owners(struct stacks_job *stacks)
{
    for (GList *link = stacks->sweeps->records.head; link; link = link->next) {
        struct sample_record *record = link->data;
        const struct timing_header *header = (const void *)(record + 1);
        const struct mutex_wait *wait =
            g_hash_table_lookup(stacks->mutex_waits, GINT_TO_POINTER(record->head.tid));
        if (wait && header->message == MESSAGE_ONGOING && record->head.time == wait->waiter.time)
            mutex_name_owner(record, &wait->owner, stacks->sites);
    }
}

static void take_stacks(struct job *job)
{
    struct stacks_job *stacks = (struct stacks_job *)job;
    name_owners(stacks);
    hold(stacks->sweeps, stacks->sites);
    stacks->sweeps->jobs--;
    g_byte_array_unref(stacks->sites);
    g_hash_table_unref(stacks->mutex_waits);
    g_free(stacks);
}

/* Takes over the batch and the table. */
static void add_stacks(struct sweeps *sweeps, GByteArray *sites, GHashTable *mutex_waits)
{
    struct stacks_job *stacks = g_new(struct stacks_job, 1);
    *stacks = (struct stacks_job){.job = {.run = copy_stacks, .finish = take_stacks},
                                  .sweeps = sweeps,
                                  .sites = sites,
                                  .mutex_waits = mutex_waits};
    bool is_behind = sweeps->jobs++ > 0;
    worker_submit(sweeps->worker, &stacks->job);
    if (!is_behind)
        jobs_finish_next(&sweeps->done, clock_now() + STACK_PATIENCE);
}

/* What was true before the cut is dated then, and a state that goes on is as much shorter. */
static void date_back(struct sample_record *record, const struct swept *swept, uint64_t cut)
{
    struct timing_header *header = (void *)(record + 1);
    struct timing_sum *sum = (void *)(header + 1);
    if (swept->time < cut)
        return;
    uint64_t lateness = swept->time - (cut - 1);
    if (header->message == MESSAGE_ONGOING) {
        if (sum->time < lateness)
            return;
        sum->time -= lateness;
        sum->longest = MIN(sum->longest, sum->time);
    } else if (header->message == MESSAGE_SUMS && swept->since >= cut) {
        return;
    }
    record->head.time = cut - 1;
}

/* The stack becomes a message of its own, just ahead of the one that it came with. */
static void add_site(GByteArray *sites, const struct sample_record *ongoing,
                     const struct swept *swept, const uint64_t *words)
{
    struct sample_record *site = memcpy(batch_reserve(sites), ongoing, ongoing->head.size);
    *(struct timing_header *)(site + 1) =
        (struct timing_header){.message = MESSAGE_SITE, .is_drawn = true, .count = 1};
    site->head.time--;
    site->has_stack = true;
    struct sampled_stack *stack = (void *)sample_stack(site);
    *stack =
        (struct sampled_stack){.kernel_depth = swept->kernel_depth,
                               .register_count = (uint8_t)swept->register_count,
                               .register_mask = swept->register_count ? registers_mask(true) : 0};
    const struct timing_sum *sum = (const void *)((const struct timing_header *)(site + 1) + 1);
    stack->is_32_bit = sum->key.flags & TIMING_32_BIT;
    size_t size = sizeof *words * (swept->kernel_depth + swept->register_count);
    memcpy(stack->words, words, size);
    /* It was a return address. */
    site->ip = swept->kernel_depth ? --stack->words[0] : 0;
    site->head.size += (uint32_t)(sizeof *stack + size);
    batch_commit(sites);
}

void sweeps_add(struct sweeps *sweeps, const GByteArray *output, uint16_t topic, uint64_t cut)
{
    g_autoptr(GByteArray) messages = g_byte_array_new();
    g_autoptr(GByteArray) sites = g_byte_array_new();
    g_autoptr(GHashTable) mutex_waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (struct cursor in = cursor_over(output->data, output->len); in.left;) {
        const struct swept *swept = cursor_take(&in, sizeof *swept);
        const void *message = swept ? cursor_take(&in, swept->size - sizeof *swept) : NULL;
        if (!message)
            break;
        struct sample_record *record = batch_reserve(messages);
        *record = (struct sample_record){
            .head = {.size = record_align(sizeof *record + swept->message_size),
                     .type = RECORD_TIMING,
                     .cpu = swept->cpu,
                     .time = swept->time,
                     .pid = swept->pid,
                     .tid = swept->tid},
            .event = topic,
            .mode = MODE_KERNEL,
            .raw_size = swept->message_size,
        };
        memcpy(record + 1, message, swept->message_size);
        date_back(record, swept, cut);
        if (swept->kernel_depth || swept->register_count)
            add_site(sites, record, swept,
                     (const void *)((const char *)message + swept->message_size));
        if (swept->mutex) {
            const struct mutex_wait wait = {.waiter = record->head, .address = swept->mutex};
            g_hash_table_insert(mutex_waits, GINT_TO_POINTER(swept->tid),
                                g_memdup2(&wait, sizeof wait));
        }
        batch_commit(messages);
    }
    hold(sweeps, messages);
    jobs_finish(&sweeps->done);
    if (sites->len || g_hash_table_size(mutex_waits))
        add_stacks(sweeps, g_steal_pointer(&sites), g_steal_pointer(&mutex_waits));
}

struct sample_record *sweeps_take(struct sweeps *sweeps, uint64_t horizon)
{
    const struct record *oldest = g_queue_peek_head(&sweeps->records);
    return oldest && oldest->time < horizon ? g_queue_pop_head(&sweeps->records) : NULL;
}
