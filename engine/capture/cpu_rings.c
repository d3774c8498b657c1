#include "engine/capture/cpu_rings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "engine/host/kernel.h"
#include "engine/host/refusal.h"
#include "engine/model/attr.h"

enum outcome { MAPPED, TOO_LARGE, REFUSED };

/*
 * A ring belongs to a silent event on viewer itself. Were it the target's, poll() would report
 * hang-up for ever once that thread had ended.
 */
static enum outcome add_ring(struct cpu_rings *rings, int cpu, struct error *error)
{
    size_t page = (size_t)getpagesize();
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.exclude_kernel = attr.exclude_hv = attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(rings->size / 4);
    int fd = kernel_open_event(&attr, getpid(), cpu, -1);
    if (fd < 0) {
        refusal_explain(error, "an event", &attr, getpid());
        return REFUSED;
    }
    char *memory = mmap(NULL, page + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        refusal_explain_ring(error, rings->size);
        close(fd);
        return TOO_LARGE;
    }
    ring_init(&rings->each[rings->count], (void *)memory, memory + page, rings->size, cpu);
    rings->fds[rings->count++] = fd;
    return MAPPED;
}

struct cpu_rings *cpu_rings_map(const struct cpu_map *cpus, size_t size, struct error *error)
{
    for (; size >= (size_t)getpagesize(); size /= 2) {
        struct cpu_rings *rings = g_new(struct cpu_rings, 1);
        *rings = (struct cpu_rings){.size = size,
                                    .each = g_new0(struct ring, (size_t)cpus->count),
                                    .fds = g_new0(int, (size_t)cpus->count)};
        enum outcome outcome = MAPPED;
        for (int i = 0; i < cpus->count && outcome == MAPPED; i++)
            outcome = add_ring(rings, cpus->cpus[i], error);
        if (outcome == MAPPED)
            return rings;
        cpu_rings_free(rings);
        if (outcome == REFUSED)
            break;
    }
    return NULL;
}

void cpu_rings_free(struct cpu_rings *rings)
{
    if (!rings)
        return;
    for (size_t i = 0; i < rings->count; i++) {
        munmap(rings->each[i].control, (size_t)getpagesize() + rings->size);
        ring_destroy(&rings->each[i]);
        close(rings->fds[i]);
    }
    g_free(rings->each);
    g_free(rings->fds);
    g_free(rings);
}
