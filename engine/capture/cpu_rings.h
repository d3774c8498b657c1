/* One mapped ring for each CPU, all of one size. Events are told to write to them by descriptor. */
#pragma once

#include "engine/capture/ring.h"
#include "engine/host/cpu_map.h"

struct cpu_rings {
    size_t count;
    size_t size;       /* of each, in bytes */
    struct ring *each; /* in the order of the CPUs */
    int *fds;          /* likewise; readable when the ring is a quarter full */
};

/* Maps rings of `size` bytes, or of the largest smaller size that may be locked. NULL if none. */
struct cpu_rings *cpu_rings_map(const struct cpu_map *cpus, size_t size, struct error *error);
/* Events that still write to them fall silent. Accepts NULL. */
void cpu_rings_free(struct cpu_rings *rings);
