/* The maps that the dispatcher shares with the walkers. viewer matches them by name. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "engine/capture/walk_protocol.h"

/* The kernel lends its helpers only to programs under a licence that is compatible with its own. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* What every program returns. Zero would drop the sample, and hide a tracepoint from everyone. */
enum { KEEP_SAMPLE = 1 };

enum { MEMO_SLOTS = 8192 };

/* The walk that is under way on a CPU. */
struct scratch {
    uint32_t users; /* a probe's program can be preempted by another */
    uint16_t dispatch, sequel;
    uint64_t memo_key;
    struct walk walk;
};

/* Threads can share a slot, and write it at once. So `check` is the memo XOR its owner's key. */
struct memo {
    uint64_t value, check;
};

/* One for each hook, since a sample can interrupt a probe's walk. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, HOOKS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MEMO_SLOTS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct memo));
} memos SEC(".maps");

/* For each CPU, the event that writes to its ring. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, MOST_SEQUELS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} raw_sequels SEC(".maps"), probe_sequels SEC(".maps");

/* Every way out of the dispatcher and of a walker leads here. */
static __always_inline int end_walk(void *context, enum hook hook, uint32_t sequel)
{
    if (hook == HOOK_TIMING)
        bpf_tail_call(context, &raw_sequels, sequel);
    if (hook == HOOK_TIMING_PROBE)
        bpf_tail_call(context, &probe_sequels, sequel);
    return KEEP_SAMPLE;
}

static __always_inline struct scratch *scratch_of(uint32_t hook)
{
    return bpf_map_lookup_elem(&scratches, &hook);
}

static __always_inline void scratch_release(struct scratch *scratch)
{
    __sync_fetch_and_add(&scratch->users, (uint32_t)-1);
}

static __always_inline struct memo *memo_of(const struct scratch *scratch)
{
    uint32_t slot = (uint32_t)scratch->memo_key % MEMO_SLOTS;
    return bpf_map_lookup_elem(&memos, &slot);
}
