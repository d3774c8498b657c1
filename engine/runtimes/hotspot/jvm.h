/* What all the parts know of one process, and of the sample that they are working on. */
#pragma once

#include "engine/base/clock.h"
#include "engine/runtimes/hotspot/layout.h"
#include "symbols/cursor.h"

/* Things are freed only all at once and between samples, so none needs a count of references. */
enum { JVM_CACHE_SIZE = 32 << 20 };

struct jvm {
    struct layout layout;
    const struct runtime_sample *sample;
    GPtrArray *kept; /* blocks of memory that last until the caches are emptied */
    size_t kept_size;
    /* The highest compile id that has been met, when that was, and the highest that was met before
     * the memory's time. */
    uint32_t newest_compile_id, settled_compile_id;
    uint64_t newest_met_at;
    uint64_t method_replaced_at; /* when one was last found in the place of one in use; or 0 */
    uint64_t unloaded_counter, unloaded_classes; /* its address or 0, and its last value */
    uint64_t unloaded_before;                    /* the classes of earlier samples may be gone */
};

/* Zeroed memory that lasts until the caches are emptied. */
static inline void *jvm_allocate(struct jvm *jvm, size_t size)
{
    enum { OVERHEAD = 64 }; /* of the allocator, and of the table that will lead to it */
    void *block = g_malloc0(size);
    g_ptr_array_add(jvm->kept, block);
    jvm->kept_size += size + OVERHEAD;
    return block;
}

/* Whether even the present sample may add no more. */
static inline bool jvm_is_full(const struct jvm *jvm)
{
    return jvm->kept_size > 2 * JVM_CACHE_SIZE;
}

/* Each of these reads a member of the structure at `base`, and gives 0 where that fails. */
static inline uint64_t jvm_u64(const struct jvm *jvm, uint64_t base, enum field field)
{
    return memory_u64(jvm->sample->memory, base + jvm->layout.at[field]);
}

static inline uint32_t jvm_u32(const struct jvm *jvm, uint64_t base, enum field field)
{
    return memory_u32(jvm->sample->memory, base + jvm->layout.at[field]);
}

static inline uint16_t jvm_u16(const struct jvm *jvm, uint64_t base, enum field field)
{
    return memory_u16(jvm->sample->memory, base + jvm->layout.at[field]);
}

/* The time up to which what has just been read holds for samples. */
static inline uint64_t jvm_read_time(const struct jvm *jvm)
{
    return MAX(jvm->sample->time, *jvm->sample->memory_time);
}

/*
 * For something that was just found in the place of what was last seen at `seen_at`. Samples up to
 * the time that this returns may be of either. What was seen long ago says nothing about them.
 */
static inline uint64_t jvm_doubt_after(const struct jvm *jvm, uint64_t seen_at)
{
    return seen_at + 2 * SECOND > jvm->sample->time ? jvm_read_time(jvm) + 1 : 0;
}

/* HotSpot's UNSIGNED5 encoding, which from JDK 20 avoids the byte 0. */
static inline uint32_t jvm_take_number(const struct jvm *jvm, struct cursor *cursor)
{
    enum { LONGEST = 5, FIRST_CONTINUED = 192, BITS = 6 };
    uint32_t number = 0, excluded = jvm->layout.version >= 20;
    for (unsigned i = 0, byte = FIRST_CONTINUED; i < LONGEST && byte >= FIRST_CONTINUED; i++) {
        byte = cursor_u8(cursor);
        number += (byte - excluded) << BITS * i;
    }
    return number;
}
