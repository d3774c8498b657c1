/* viewer's memory, and the error of its sum, with very many blocks that are never freed. */
#include <stdio.h>
#include <unistd.h>

#include "engine/host/proc.h"
#include "tests/support/answers.h"
#include "tests/support/heap_calls.h"
#include "tests/support/testing.h"

TEST(a_hundred_million)
{
    enum { SECONDS = 1000, BLOCKS_A_SECOND = 100 * 1000 };
    struct replay *replay = heap_replay_new();
    struct engine *engine = replay_engine(
        replay,
        (struct engine_settings){.refresh = SECOND, .window = FOREVER, .history = 64 << 20});
    struct query query = query_by(NULL, "symbol");
    query.span = FOREVER;
    uint64_t block = 0, books = 0, counted = 0;
    for (query.end = SECOND; query.end <= SECONDS * SECOND; query.end += SECOND) {
        for (int i = 0; i < BLOCKS_A_SECOND; i++) {
            uint64_t size = 16 + block / 16 % 200;
            replay_malloc(replay, 1, NULL, block += 16, size);
            books += size;
        }
        replay_until(replay, query.end);
        client_ask(engine_main_client(engine), &query);
        g_autoptr(Snapshot) snapshot = client_answer(engine_main_client(engine), FOREVER);
        counted = snapshot->totals->weight;
    }
    printf("figure: memory: %f\n", (double)proc_status_field(getpid(), "VmHWM") / 1024);
    printf("figure: error of the sum: %f\n", 100 * fabs((double)counted / (double)books - 1));
}
