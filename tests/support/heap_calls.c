#include "tests/support/heap_calls.h"

struct replay *heap_replay_new(void)
{
    struct replay *replay = replay_new("leak churn cache");
    replay_add_event(replay, "allocations", NULL);
    struct event_kind *kind = kinds_at(&replay->kinds, 0);
    kind->holds = HOLDS_BLOCKS;
    kind->is_derived = kind->has_bytes = true;
    replay_derive_events(replay, false);
    replay_count(replay, RECORD_WATCH, WATCH_ALL);
    return replay;
}

static void call(struct replay *replay, int pid, struct heap_call raw, const char *stack)
{
    replay_sample(replay, (struct replay_sample){RECORD_BRIEF, pid, pid, .raw = &raw,
                                                 .raw_size = sizeof raw, .kernel_stack = stack});
}

void replay_malloc(struct replay *replay, int pid, const char *stack, uint64_t block, uint64_t size)
{
    call(replay, pid, (struct heap_call){.step = HEAP_ASKED, .size = size, .count = 1}, stack);
    call(replay, pid, (struct heap_call){.step = HEAP_RETURNED, .block = block}, NULL);
}

void replay_free(struct replay *replay, int pid, uint64_t block)
{
    call(replay, pid, (struct heap_call){.step = HEAP_FREED, .block = block}, NULL);
}
