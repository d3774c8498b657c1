/* Stubs in the procedure linkage table, named after the slot that each jumps through. */
#pragma once

#include "symbols/elf_file.h"

struct plt;

struct stub {
    uint64_t start, size;
    const char *callee; /* valid until the next lookup; or NULL, */
    uint64_t resolver;  /* and then the address of the function that chooses it, or 0 */
};

/* `file` must outlive it. */
struct plt *plt_new(const struct elf_file *file);
void plt_free(struct plt *plt);
bool plt_contains(const struct plt *plt, uint64_t address);
/* False when the address is in no such table. */
bool plt_find(struct plt *plt, uint64_t address, struct stub *stub);
