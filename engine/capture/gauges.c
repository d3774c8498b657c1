#include "engine/capture/gauges.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/capture/target_time.h"
#include "engine/capture/unit_costs.h"
#include "engine/model/machine_state.h"

enum gauge_file {
    STAT,
    MEMINFO,
    LOADAVG,
    CPU_PRESSURE,
    MEMORY_PRESSURE,
    IO_PRESSURE,
    STATM,
    FILES
};

static const char *const paths[FILES] = {
    [STAT] = "/proc/stat",
    [MEMINFO] = "/proc/meminfo",
    [LOADAVG] = "/proc/loadavg",
    [CPU_PRESSURE] = "/proc/pressure/cpu",
    [MEMORY_PRESSURE] = "/proc/pressure/memory",
    [IO_PRESSURE] = "/proc/pressure/io",
    [STATM] = "/proc/self/statm",
};

/* Room for the lines of /proc/stat that are about CPUs, which come first. Little of it is touched.
 */
enum { TEXT_SIZE = 256 * (MAX_CPUS + 1) };

struct gauges {
    struct cpu_map *cpus;
    struct load *last;                 /* for each of `cpus` */
    struct machine_state last_machine; /* with the amounts since boot */
    int files[FILES];                  /* -1 for one that this kernel lacks */
    char *text;
    const struct capture *capture;
    const struct scope *scope;
    struct target_time target_time;
    struct unit_costs units; /* zeroes until they are measured */
    uint64_t read_at;
};

/* The file's present contents, or "". They last until the next call. */
static char *read_file(struct gauges *gauges, enum gauge_file file)
{
    ssize_t size =
        gauges->files[file] < 0 ? 0 : pread(gauges->files[file], gauges->text, TEXT_SIZE - 1, 0);
    gauges->text[MAX(size, 0)] = '\0';
    return gauges->text;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* Idle time comes from here because samples cannot tell it: cycles stops when a CPU does. */
static void parse_ticks(char *at, uint64_t figures[MACHINE_FIGURES])
{
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, FIELDS };
    uint64_t ticks[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        ticks[i] = strtoull(at, &at, 10);
    figures[MACHINE_USER] = ticks[USER] + ticks[NICE];
    figures[MACHINE_KERNEL] = ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ];
    figures[MACHINE_IDLE] = ticks[IDLE];
    figures[MACHINE_IO_WAIT] = ticks[IO_WAIT];
    figures[MACHINE_STOLEN] = ticks[STEAL];
}

static struct load parse_load(char *at)
{
    uint64_t figures[MACHINE_FIGURES];
    parse_ticks(at, figures);
    return (struct load){
        .user = figures[MACHINE_USER],
        .kernel = figures[MACHINE_KERNEL],
        .idle = figures[MACHINE_IDLE] + figures[MACHINE_IO_WAIT],
        .stolen = figures[MACHINE_STOLEN],
    };
}

static void read_loads(struct gauges *gauges, char *stat, struct queue *queue, uint64_t time)
{
    for (char *at = stat; (at = strstr(at, "\ncpu"));) {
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

/* Memory is in use unless the kernel could give it to a program, as free(1) has it. */
static void read_levels(struct gauges *gauges, uint64_t figures[MACHINE_FIGURES])
{
    const char *memory = read_file(gauges, MEMINFO);
    figures[MACHINE_MEMORY] = 1024 * number_after(memory, "MemTotal:");
    figures[MACHINE_MEMORY_USED] =
        clock_span(1024 * number_after(memory, "MemAvailable:"), figures[MACHINE_MEMORY]);
    figures[MACHINE_SWAP] = 1024 * number_after(memory, "SwapTotal:");
    figures[MACHINE_SWAP_USED] =
        clock_span(1024 * number_after(memory, "SwapFree:"), figures[MACHINE_SWAP]);
    char *at = read_file(gauges, LOADAVG);
    for (size_t i = MACHINE_LOAD_1; i <= MACHINE_LOAD_15; i++)
        figures[i] = (uint64_t)llround(100 * g_ascii_strtod(at, &at));
}

/* The line "some" comes first. The kernel's own averages would lag behind a rewound range. */
static void read_pressure(struct gauges *gauges, uint64_t figures[MACHINE_FIGURES])
{
    const char *cpu = read_file(gauges, CPU_PRESSURE);
    if (!*cpu)
        return;
    figures[MACHINE_CPU_PRESSURE] = number_after(cpu, "total=");
    figures[MACHINE_MEMORY_PRESSURE] = number_after(read_file(gauges, MEMORY_PRESSURE), "total=");
    figures[MACHINE_IO_PRESSURE] = number_after(read_file(gauges, IO_PRESSURE), "total=");
    figures[MACHINE_PRESSURE_TIME] = clock_now() / 1000;
}

/* Without a queue, it only takes the readings that the next are measured from. */
static void read_machine(struct gauges *gauges, struct queue *queue, uint64_t time)
{
    struct machine_state now = {0}, last = gauges->last_machine;
    char *stat = read_file(gauges, STAT);
    parse_ticks(strchrnul(stat, ' '), now.figures);
    read_loads(gauges, stat, queue, time);
    read_levels(gauges, now.figures);
    read_pressure(gauges, now.figures);
    gauges->last_machine = now;
    if (!queue)
        return;
    struct machine_record *record =
        record_start(source_reserve(queue), sizeof *record,
                     (struct record){.type = RECORD_MACHINE, .time = time});
    record->state = now;
    for (size_t i = MACHINE_LEVELS; i < MACHINE_FIGURES; i++)
        record->state.figures[i] = clock_span(last.figures[i], now.figures[i]);
    queue_commit(queue);
}

struct gauges *gauges_new(const struct capture *capture, const struct scope *scope)
{
    struct gauges *gauges = g_new0(struct gauges, 1);
    gauges->capture = capture;
    gauges->scope = scope;
    gauges->text = g_malloc(TEXT_SIZE);
    for (size_t i = 0; i < FILES; i++)
        gauges->files[i] = open(paths[i], O_RDONLY | O_CLOEXEC);
    gauges_follow(gauges, capture->target.cpus);
    gauges->read_at = clock_now();
    target_time_read(&gauges->target_time, capture, scope, &(struct cost_record){0});
    return gauges;
}

void gauges_calibrate(struct gauges *gauges)
{
    if (gauges->units.interrupt <= 0)
        gauges->units = unit_costs_measure();
}

void gauges_follow(struct gauges *gauges, struct cpu_map *cpus)
{
    if (gauges->cpus && gauges->cpus->count == cpus->count &&
        !memcmp(gauges->cpus->cpus, cpus->cpus, sizeof *cpus->cpus * (size_t)cpus->count))
        return;
    cpu_map_unref(gauges->cpus);
    g_free(gauges->last);
    gauges->cpus = cpu_map_ref(cpus);
    gauges->last = g_new0(struct load, (size_t)cpus->count);
    read_machine(gauges, NULL, 0);
}

void gauges_free(struct gauges *gauges)
{
    if (!gauges)
        return;
    cpu_map_unref(gauges->cpus);
    g_free(gauges->last);
    for (size_t i = 0; i < FILES; i++)
        if (gauges->files[i] >= 0)
            close(gauges->files[i]);
    g_free(gauges->text);
    g_free(gauges);
}

/* The time that all CPUs have spent in one way since the reading `before`. */
static uint64_t time_since(const struct gauges *gauges, const struct machine_state *before,
                           enum machine_figure figure)
{
    uint64_t ticks = clock_span(before->figures[figure], gauges->last_machine.figures[figure]);
    return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

void gauges_send(struct gauges *gauges, struct queue *queue, uint64_t time)
{
    const struct machine_state before = gauges->last_machine;
    read_machine(gauges, queue, time);

    const char *pages = read_file(gauges, STATM);
    struct cost_record *cost = record_start(source_reserve(queue), sizeof *cost,
                                            (struct record){.type = RECORD_COST, .time = time});
    cost->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    cost->resident_bytes = number_after(pages, " ") * (uint64_t)getpagesize();
    uint64_t now = clock_now();
    cost->units = gauges->units;
    cost->span = gauges->units.interrupt > 0 ? now - gauges->read_at : 0;
    gauges->read_at = now;
    cost->busy_time =
        time_since(gauges, &before, MACHINE_USER) + time_since(gauges, &before, MACHINE_KERNEL);
    cost->idle_time =
        time_since(gauges, &before, MACHINE_IDLE) + time_since(gauges, &before, MACHINE_IO_WAIT);
    target_time_read(&gauges->target_time, gauges->capture, gauges->scope, cost);
    queue_commit(queue);
}
