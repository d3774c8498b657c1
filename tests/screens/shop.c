#include "tests/screens/shop.h"

#include "tests/workloads/opaque.h"

static volatile int work;

#define FUNCTION(name)                                                                             \
    OPAQUE static void name(void)                                                                  \
    {                                                                                              \
        work = __LINE__;                                                                           \
    }

FUNCTION(hash_search_with_hash_value)
FUNCTION(heap_page_prune)
FUNCTION(ngx_http_parse_request_line)

void shop_second(struct replay *replay, int pruning)
{
    int second = (int)(replay->now / SECOND);
    replay_samples(replay, 400, 4411, 4411, 0, (uintptr_t)hash_search_with_hash_value);
    replay_samples(replay, 200, 4411, 4412, 1, (uintptr_t)hash_search_with_hash_value);
    replay_samples(replay, pruning, 4411, 4412, 1, (uintptr_t)heap_page_prune);
    replay_samples(replay, 150, 4411, 4411, 0, REPLAY_KERNEL);
    replay_samples(replay, second % 4 * 40, 900, 900, 2, (uintptr_t)ngx_http_parse_request_line);
    replay_samples(replay, 30, 900, 900, 2, REPLAY_KERNEL + 0x100);
    replay_samples(replay, 3, 77, 77, 2, 0x1234);
    replay_samples(replay, 1000, 0, 0, 3, REPLAY_KERNEL + 0x200);
    replay_load(replay, 0, (struct load){.user = 40, .kernel = 15, .idle = 45});
    replay_load(replay, 1, (struct load){.user = 45, .idle = 55});
    replay_load(replay, 2, (struct load){.user = 6, .kernel = 3, .idle = 91});
    replay_load(replay, 3, (struct load){.idle = 100});
    struct machine_record *machine = replay_record(replay, sizeof *machine, RECORD_MACHINE, 0, 0);
    machine->state =
        (struct machine_state){{[MACHINE_MEMORY] = UINT64_C(8) << 30,
                                [MACHINE_MEMORY_USED] = (uint64_t)(3000 + pruning) << 20,
                                [MACHINE_LOAD_1] = 120,
                                [MACHINE_LOAD_5] = 95,
                                [MACHINE_LOAD_15] = 80,
                                [MACHINE_USER] = 91,
                                [MACHINE_KERNEL] = 18,
                                [MACHINE_IDLE] = 283,
                                [MACHINE_IO_WAIT] = 8,
                                [MACHINE_CPU_PRESSURE] = (uint64_t)pruning * 200,
                                [MACHINE_IO_PRESSURE] = 30000,
                                [MACHINE_PRESSURE_TIME] = 1000000}};
    replay_commit(replay);
    struct cost_record *cost = replay_record(replay, sizeof *cost, RECORD_COST, 0, 0);
    cost->cpu_time = replay->now / 500;
    cost->resident_bytes = 11 << 20;
    replay_commit(replay);
    replay_until(replay, replay->now + SECOND);
}

struct replay *shop_replay(void)
{
    struct replay *replay = replay_new("copy_page_to_iter tcp_sendmsg default_idle");
    replay->source.wall_start = 1798898580 * SECOND; /* 2027-01-02 14:03:00 UTC */
    batch_note(replay->batch, "no cycles", "give the guest a PMU",
               "cycles is not available here; using cpu-clock");
    replay_task(replay, RECORD_FOUND, 4411, 4411, "postgres");
    replay_task(replay, RECORD_FOUND, 4411, 4412, "autovacuum");
    replay_task(replay, RECORD_FOUND, 900, 900, "nginx");
    replay_task(replay, RECORD_FOUND, 77, 77, "\033[2J日本\n\xe2\x82");
    replay_map_self(replay, 4411, "postgres");
    replay_map_self(replay, 900, "nginx");
    for (int second = 0; second < 12; second++)
        shop_second(replay, second * 20);
    return replay;
}
