/* Another process's memory. It is foreign: any byte may be wrong, by a race or by design. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of whatever stands behind it. */
struct memory {
    bool (*read)(struct memory *memory, uint64_t address, void *to, size_t size);
};

/*
 * Gives the bytes as they were at some time after the present sample was taken. Two reads may be
 * from different times. A read can fail for the moment, so a failure is no fact to keep for long.
 */
static inline bool memory_read(struct memory *memory, uint64_t address, void *to, size_t size)
{
    return memory->read(memory, address, to, size);
}

/* Each of these gives 0 where the read fails. */
uint64_t memory_u64(struct memory *memory, uint64_t address);
uint32_t memory_u32(struct memory *memory, uint64_t address);
uint16_t memory_u16(struct memory *memory, uint64_t address);
uint8_t memory_u8(struct memory *memory, uint64_t address);

/* A copy of `size` bytes with a NUL after them, or NULL. The caller bounds the size. */
void *memory_copy(struct memory *memory, uint64_t address, size_t size);
/* A copy of a string that ends with a NUL within `most` bytes, or NULL. */
char *memory_string(struct memory *memory, uint64_t address, size_t most);

/* Reads at once, and so can wait without end. It is not for the aggregation thread. */
struct direct_memory {
    struct memory memory;
    int32_t tid;
};

struct direct_memory direct_memory_of(int32_t tid);
