#include "tests/support/machine.h"

#include "tests/support/testing.h"

enum { THREADS_PER_PROCESS = 50, FIRST_TID = 1000, PAGE = 4096, SAMPLES_PER_TURN = 4 };
enum { CPUS_PER_SOCKET = 128, CPUS_PER_NODE = 64 };

static struct machine_plan plan;
static uint16_t stack_depth;

static uint64_t next_random(uint64_t *state)
{
    return (*state = *state * 6364136223846793005 + 1442695040888963407) >> 33;
}

/* Low numbers are far likelier, as hot functions and busy threads are. */
static unsigned skewed(uint64_t *state, unsigned limit)
{
    return (unsigned)(next_random(state) % MAX(limit, 1)) >>
           next_random(state) % g_bit_storage(limit);
}

static struct record head_for(enum record_type type, uint64_t time, unsigned thread)
{
    return (struct record){.type = (uint16_t)type,
                           .time = time,
                           .pid = (int32_t)(FIRST_TID + thread - thread % THREADS_PER_PROCESS),
                           .tid = (int32_t)(FIRST_TID + thread)};
}

static void introduce(struct queue *queue, struct record head, unsigned mappings)
{
    char name[32];
    g_snprintf(name, sizeof name, "worker-%d", head.tid % 100);
    record_task(source_reserve(queue), head, name);
    queue_commit(queue);
    head.type = RECORD_MAP;
    for (uint64_t i = mappings; i > 0; i--) {
        struct map_record *map = record_start(source_reserve(queue), sizeof *map, head);
        map->start = i * PAGE;
        map->length = PAGE;
        g_snprintf(name, sizeof name, "/nowhere/lib%lu.so", i);
        record_add_strings(&map->head, map->path, (const char *[]){name}, 1);
        queue_commit(queue);
    }
}

/* Each function calls one of a few others, and mostly the same one. */
static void add_stack(struct sample_record *sample, uint64_t *state)
{
    enum { CALLEES = 4, RARELY = 4 };
    struct sampled_stack *stack = (void *)(sample + 1);
    *stack = (struct sampled_stack){.kernel_depth = stack_depth};
    uint64_t *chain = (void *)((char *)stack + record_align(sizeof *stack)), function = 0;
    for (size_t i = stack_depth; i-- > 0;) {
        uint64_t callee = next_random(state) % RARELY ? 0 : next_random(state) % CALLEES;
        chain[i] = REPLAY_KERNEL + function * 0x100 + 8 + callee * 0x20;
        function = (function * CALLEES + callee + 1) % plan.functions;
    }
    sample->ip = chain[0];
    sample->has_stack = true;
    sample->head.size = (uint32_t)((char *)(chain + stack_depth) - (char *)sample);
}

static void send_sample(struct queue *queue, struct record head, uint64_t *state)
{
    uint64_t ip = plan.mappings ? (1 + skewed(state, plan.mappings)) * PAGE
                                : REPLAY_KERNEL + skewed(state, plan.functions * 8) * 0x20;
    head.size = sizeof(struct sample_record);
    struct sample_record *sample = source_reserve(queue);
    *sample = (struct sample_record){head, ip, MILLISECOND,
                                     .mode = plan.mappings ? MODE_USER : MODE_KERNEL};
    if (stack_depth)
        add_stack(sample, state);
    queue_commit(queue);
}

static void play_second(struct queue *queue, uint64_t second, unsigned *running, uint64_t *state)
{
    uint64_t start = REPLAY_START + second * SECOND;
    for (unsigned birth = 0; birth < plan.births_a_second; birth++) {
        struct record head =
            head_for(RECORD_EXEC, start,
                     (plan.threads + (unsigned)((second * plan.births_a_second + birth) % 30000)) *
                         THREADS_PER_PROCESS);
        introduce(queue, head, 2);
        head.type = RECORD_SAMPLE;
        send_sample(queue, head, state);
        head.type = RECORD_EXIT;
        record_start(source_reserve(queue), sizeof(struct fork_record), head);
        queue_commit(queue);
    }
    for (uint64_t i = 0, step = SECOND / MAX(plan.samples_a_second, 1); i < plan.samples_a_second;
         i++) {
        unsigned cpu = (unsigned)(i % plan.cpus);
        if (i / plan.cpus % SAMPLES_PER_TURN == 0)
            running[cpu] = skewed(state, plan.threads);
        struct record head = head_for(RECORD_SAMPLE, start + i * step, running[cpu]);
        head.cpu = (uint16_t)cpu;
        send_sample(queue, head, state);
    }
    for (unsigned cpu = 0; cpu < plan.cpus; cpu++) {
        struct load_record *load =
            record_start(source_reserve(queue), sizeof *load,
                         (struct record){.type = RECORD_LOAD, .cpu = (uint16_t)cpu});
        load->load = (struct load){.user = cpu * 37 % 101, .idle = 100 - cpu * 37 % 101};
        queue_commit(queue);
    }
}

static void run(struct source *source G_GNUC_UNUSED, struct queue *queue,
                const struct cadence *cadence G_GNUC_UNUSED, int stop_bell G_GNUC_UNUSED)
{
    unsigned *running = g_new0(unsigned, plan.cpus);
    uint64_t state = 1;
    for (unsigned thread = 0; thread < plan.threads; thread++)
        introduce(queue, head_for(RECORD_FOUND, REPLAY_START, thread),
                  thread % THREADS_PER_PROCESS ? 0 : plan.mappings);
    for (uint64_t second = 0; second < plan.seconds; second++)
        play_second(queue, second, running, &state);
    record_count(source_reserve(queue),
                 (struct record){.type = RECORD_END, .time = REPLAY_START + plan.seconds * SECOND},
                 ENDING_STOPPED, 0);
    queue_commit(queue);
    queue_flush(queue);
    g_free(running);
}

struct replay *machine_new(struct machine_plan wanted)
{
    return machine_with_stacks(wanted, 0);
}

struct replay *machine_with_stacks(struct machine_plan wanted, uint16_t depth)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < wanted.functions; i++)
        g_string_append_printf(names, i ? " function_%u" : "function_%u", i);
    plan = wanted;
    stack_depth = depth;
    struct replay *replay = replay_new(names->str);
    replay->source.run = run;
    GArray *topology = test_keep(g_array_new(FALSE, FALSE, sizeof(struct cpu_location)),
                                 (GDestroyNotify)g_array_unref);
    for (int cpu = 0; cpu < (int)plan.cpus; cpu++)
        g_array_append_vals(topology,
                            &(struct cpu_location){cpu / CPUS_PER_SOCKET, cpu / CPUS_PER_NODE}, 1);
    replay->source.topology = topology;
    replay->now = plan.seconds * SECOND;
    return replay;
}
