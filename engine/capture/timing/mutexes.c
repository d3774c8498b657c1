#include "engine/capture/timing/mutexes.h"

#include <sys/uio.h>

#include "engine/host/proc.h"
#include "engine/model/batch.h"
#include "engine/model/timing.h"

/* How it begins in a 64-bit program. */
struct glibc_mutex {
    int32_t lock;
    uint32_t count;
    int32_t owner;
    uint32_t users;
};

enum { CONTENDED = 2, MOST_SEARCHED_THREADS = 256 };

/* The id in viewer's namespace of the thread that has `own_tid` in the waiter's; or 0. */
static int32_t translate_tid(const struct record *waiter, int32_t own_tid)
{
    if (proc_own_tid(waiter->tid) == waiter->tid)
        return own_tid;
    g_autoptr(GArray) tids = proc_threads(waiter->pid);
    for (size_t i = 0; i < MIN(tids->len, MOST_SEARCHED_THREADS); i++)
        if (proc_own_tid(ids_at(tids, i)) == own_tid)
            return ids_at(tids, i);
    return 0;
}

bool mutex_find_owner(const struct record *waiter, uint64_t address, struct mutex_owner *owner)
{
    struct glibc_mutex mutex;
    const struct iovec here = {&mutex, sizeof mutex};
    const struct iovec there = {GSIZE_TO_POINTER(address), sizeof mutex};
    if (process_vm_readv(waiter->tid, &here, 1, &there, 1, 0) != sizeof mutex ||
        mutex.lock != CONTENDED || mutex.owner <= 0 || mutex.users == 0)
        return false;
    *owner = (struct mutex_owner){.tid = translate_tid(waiter, mutex.owner)};
    g_autofree char *name = proc_name(waiter->pid, owner->tid);
    if (name)
        g_strlcpy(owner->name, name, sizeof owner->name);
    return name != NULL;
}

void mutex_name_owner(struct sample_record *ongoing, const struct mutex_owner *owner,
                      GByteArray *batch)
{
    uint64_t id =
        (uint64_t)g_str_hash(owner->name) << 32 | (uint64_t)owner->tid << 5 | FIRST_OBJECT;
    const struct {
        struct timing_header header;
        struct object_description description;
    } message = {{.message = MESSAGE_OBJECT},
                 {.id = id,
                  .kind = OBJECT_IS_THREAD,
                  .size = sizeof owner->name,
                  .pid = ongoing->head.pid,
                  .tid = owner->tid}};
    struct sample_record *record = memcpy(batch_reserve(batch), ongoing, sizeof *ongoing);
    memcpy(mempcpy(record + 1, &message, sizeof message), owner->name, sizeof owner->name);
    record->raw_size = sizeof message + sizeof owner->name;
    record->head.size = record_align(sizeof *record + record->raw_size);
    record->head.time--;
    batch_commit(batch);

    struct timing_sum *sum = (void *)((struct timing_header *)(ongoing + 1) + 1);
    sum->key.waker = id;
}
