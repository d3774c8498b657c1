#include "engine/runtimes/memory.h"

#include <glib.h>
#include <string.h>
#include <sys/uio.h>

#include "engine/model/walk.h"

#define MEMORY_READER(name, type)                                                                  \
    type name(struct memory *memory, uint64_t address)                                             \
    {                                                                                              \
        type value;                                                                                \
        return memory_read(memory, address, &value, sizeof value) ? value : 0;                     \
    }

MEMORY_READER(memory_u64, uint64_t)
MEMORY_READER(memory_u32, uint32_t)
MEMORY_READER(memory_u16, uint16_t)
MEMORY_READER(memory_u8, uint8_t)

void *memory_copy(struct memory *memory, uint64_t address, size_t size)
{
    g_autofree char *copy = g_malloc(size + 1);
    copy[size] = '\0';
    return !size || memory_read(memory, address, copy, size) ? g_steal_pointer(&copy) : NULL;
}

/* It reads in aligned pieces, since the string may end just before a page that is not mapped. */
char *memory_string(struct memory *memory, uint64_t address, size_t most)
{
    enum { PIECE = 64 };
    g_autoptr(GString) string = g_string_new("");
    while (string->len < most) {
        char piece[PIECE];
        size_t size = MIN(PIECE - (address + string->len) % PIECE, most - string->len);
        if (!memory_read(memory, address + string->len, piece, size))
            return NULL;
        g_string_append_len(string, piece, (gssize)size);
        if (memchr(piece, '\0', size))
            return g_strdup(string->str);
    }
    return NULL;
}

bool walk_read(struct walk *walk, uint64_t address, void *to, uint32_t size)
{
    return memory_read(walk->memory, address, to, size);
}

static bool read_directly(struct memory *memory, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size}, remote = {GSIZE_TO_POINTER(address), size};
    int32_t tid = ((struct direct_memory *)memory)->tid;
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

struct direct_memory direct_memory_of(int32_t tid)
{
    return (struct direct_memory){{read_directly}, tid};
}
