#include "engine/runtimes/block_copy.h"

#include <glib.h>
#include <string.h>
#include <sys/uio.h>

/* Its position, or the list's count. */
static size_t find_block(const struct block_list *list, uint64_t address)
{
    size_t at = 0;
    while (at < list->count && list->addresses[at] != address)
        at++;
    return at;
}

static bool read_within_block(struct block_copies *copies, uint64_t address, void *to, size_t size)
{
    uint64_t block = address - address % COPY_BLOCK_SIZE;
    size_t at = find_block(&copies->held, block);
    if (at < copies->held.count) {
        memcpy(to, copies->bytes[copies->chosen][at] + (address - block), size);
    } else {
        struct direct_memory process = direct_memory_of(copies->tid);
        if (!memory_read(&process.memory, address, to, size))
            return false;
    }
    struct block_list *used = &copies->used;
    if (used->count < MOST_COPY_BLOCKS && find_block(used, block) == used->count)
        used->addresses[used->count++] = block;
    return true;
}

static bool read_copy(struct memory *memory, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t part = MIN(size - done, COPY_BLOCK_SIZE - (address + done) % COPY_BLOCK_SIZE);
        if (!read_within_block((struct block_copies *)memory, address + done, (char *)to + done,
                               part))
            return false;
        done += part;
    }
    return true;
}

/*
 * A walk starts at the innermost frames, which change soonest. The first copy is taken backwards,
 * so that the two readings of those are next to each other in time.
 */
void block_copies_take(struct block_copies *copies, int32_t tid, const struct block_list *wanted)
{
    struct iovec local[2 * MOST_COPY_BLOCKS], remote[2 * MOST_COPY_BLOCKS];
    size_t count = wanted->count;
    for (size_t i = 0; i < count; i++) {
        size_t earlier = count - 1 - i, later = count + i;
        local[earlier] = (struct iovec){copies->bytes[0][i], COPY_BLOCK_SIZE};
        local[later] = (struct iovec){copies->bytes[1][i], COPY_BLOCK_SIZE};
        remote[earlier] = remote[later] =
            (struct iovec){GSIZE_TO_POINTER(wanted->addresses[i]), COPY_BLOCK_SIZE};
    }
    copies->memory.read = read_copy;
    copies->tid = tid;
    copies->held = *wanted;
    copies->used.count = 0;
    copies->chosen = 0;
    if (process_vm_readv(tid, local, 2 * count, remote, 2 * count, 0) !=
        (ssize_t)(2 * count * COPY_BLOCK_SIZE))
        copies->held.count = 0;
}

struct block_list block_copies_likely(const struct block_copies *copies)
{
    enum { MOST_UNUSED = 8 };
    struct block_list likely = copies->used;
    size_t most = MIN(likely.count + MOST_UNUSED, MOST_COPY_BLOCKS);
    for (size_t i = 0; i < copies->held.count && likely.count < most; i++)
        if (find_block(&likely, copies->held.addresses[i]) == likely.count)
            likely.addresses[likely.count++] = copies->held.addresses[i];
    return likely;
}
