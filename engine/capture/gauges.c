#include "engine/capture/gauges.h"

#include <stdlib.h>
#include <unistd.h>

#include "engine/host/kernel.h"

struct gauges {
    struct cpu_map *cpus;
    struct load *last; /* for each of `cpus` */
};

/* Idle time comes from here because samples cannot tell it: cycles stops when a CPU does. */
static struct load parse_load(char *at)
{
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, FIELDS };
    uint64_t ticks[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        ticks[i] = strtoull(at, &at, 10);
    return (struct load){
        .user = ticks[USER] + ticks[NICE],
        .kernel = ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ],
        .idle = ticks[IDLE] + ticks[IO_WAIT],
        .stolen = ticks[STEAL],
    };
}

static void read_loads(struct gauges *gauges, struct queue *queue, uint64_t time)
{
    g_autofree char *stat = kernel_read("/proc/stat");
    for (char *at = stat; at && (at = strstr(at, "\ncpu"));) {
        int cpu = (int)strtol(at + strlen("\ncpu"), &at, 10);
        int position = cpu_map_index(gauges->cpus, cpu);
        if (position < 0)
            continue;
        struct load now = parse_load(at), last = gauges->last[position];
        gauges->last[position] = now;
        if (!queue)
            continue;
        struct record head = {.type = RECORD_LOAD, .cpu = (uint16_t)cpu, .time = time};
        struct load_record *record = record_start(source_reserve(queue), sizeof *record, head);
        /* The idle counter can step backwards. */
        record->load =
            (struct load){clock_span(last.user, now.user), clock_span(last.kernel, now.kernel),
                          clock_span(last.idle, now.idle), clock_span(last.stolen, now.stolen)};
        queue_commit(queue);
    }
}

struct gauges *gauges_new(struct cpu_map *cpus)
{
    struct gauges *gauges = g_new0(struct gauges, 1);
    gauges_follow(gauges, cpus);
    return gauges;
}

void gauges_follow(struct gauges *gauges, struct cpu_map *cpus)
{
    if (gauges->cpus && gauges->cpus->count == cpus->count &&
        !memcmp(gauges->cpus->cpus, cpus->cpus, sizeof *cpus->cpus * (size_t)cpus->count))
        return;
    cpu_map_unref(gauges->cpus);
    g_free(gauges->last);
    *gauges = (struct gauges){cpu_map_ref(cpus), g_new0(struct load, (size_t)cpus->count)};
    read_loads(gauges, NULL, 0);
}

void gauges_free(struct gauges *gauges)
{
    if (!gauges)
        return;
    cpu_map_unref(gauges->cpus);
    g_free(gauges->last);
    g_free(gauges);
}

void gauges_send(struct gauges *gauges, struct queue *queue, uint64_t time)
{
    read_loads(gauges, queue, time);

    g_autofree char *pages = kernel_read("/proc/self/statm");
    struct cost_record *cost = record_start(source_reserve(queue), sizeof *cost,
                                            (struct record){.type = RECORD_COST, .time = time});
    cost->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    cost->resident_bytes =
        pages ? strtoul(strchrnul(pages, ' '), NULL, 10) * (uint64_t)getpagesize() : 0;
    queue_commit(queue);
}
