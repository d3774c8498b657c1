/*
 * Chooses the occurrences that get a stack. Each CPU has a threshold T, which it adapts so that
 * stacks stay few. An occurrence of T or longer has a stack of its own, as has a rare one. A
 * shorter one of length d is drawn with a chance of d / (d + T). Then each stack that is drawn
 * stands for its own time and for T of those that are not, whatever their lengths.
 */
#pragma once

#include "engine/capture/timing/sums.bpf.h"

#define STACK_INTERVAL (4 * MILLISECOND) /* the aim, for each CPU and each use */
#define ALWAYS_LONG (1000 * MILLISECOND)

enum {
    STACKS_PER_ROUND = 16, /* a threshold is renewed after that many, or twice their time */
    STEEPEST_RISE = 16,
    /* For each CPU and each use, in a period. Thousands of threads can wake at once, and their
       stacks must fit in the ring. */
    MOST_NEW_SITES = 64,
    MOST_RARE = 32,
    RARE_RATIO = 16, /* to the thread's usual time */
    SITE_PROBES = 4,
};

enum choice { NO_STACK, OWN_STACK, DRAWN_STACK };

struct thinning {
    uint64_t threshold;
    uint64_t round_start, stacks, shortest; /* of this round */
    uint64_t period_start, new_sites, rare;
    uint64_t random;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, STACK_USES);
    __type(key, uint32_t);
    __type(value, struct thinning);
} thinnings SEC(".maps");

/* The way to a runtime's walker, for each type of program. They are empty until one is loaded. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} raw_dispatcher SEC(".maps"), probe_dispatcher SEC(".maps");

/* viewer can change it at any time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, uint32_t);
} has_stacks SEC(".maps");

static __always_inline bool takes_stacks(void)
{
    uint32_t only = 0;
    const uint32_t *value = bpf_map_lookup_elem(&has_stacks, &only);
    return value && *value;
}

int renew_threshold(struct thinning *thinning, uint64_t now);
__attribute__((noinline)) int renew_threshold(struct thinning *thinning, uint64_t now)
{
    if (!thinning)
        return 0;
    uint64_t elapsed = now - thinning->round_start, due = (thinning->stacks + 1) * STACK_INTERVAL;
    uint64_t threshold = thinning->threshold;
    /* Below the shortest occurrence, it makes no difference. */
    if (elapsed < due && threshold < thinning->shortest)
        threshold = thinning->shortest;
    if (elapsed < due / STEEPEST_RISE)
        threshold = (threshold + 1) * STEEPEST_RISE;
    else
        threshold = threshold * (due >> 16) / ((elapsed >> 16) + 1);
    thinning->threshold = threshold < 100 * ALWAYS_LONG ? threshold : 100 * ALWAYS_LONG;
    thinning->round_start = now;
    thinning->stacks = 0;
    return 0;
}

/* Whether the site has had a stack. With `learns`, it has from now on. */
static __always_inline bool knows_site(struct thread *thread, uint32_t site, bool learns)
{
    uint32_t *set = &thread->known_sites[site >> 8 & (KNOWN_SITES - SITE_PROBES)];
    if (set[0] == site || set[1] == site || set[2] == site || set[3] == site)
        return true;
    if (learns) {
        for (int i = SITE_PROBES - 1; i > 0; i--)
            set[i] = set[i - 1];
        set[0] = site;
    }
    return false;
}

static __always_inline bool is_drawn(struct thinning *thinning, uint64_t time)
{
    thinning->random = thinning->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    enum { BITS = 24 };
    return (thinning->random >> (64 - BITS)) * (time + thinning->threshold) < time << BITS;
}

static __always_inline void renew_allowances(struct thinning *thinning, uint64_t now)
{
    if (now - thinning->period_start > PERIOD) {
        thinning->period_start = now;
        thinning->new_sites = thinning->rare = 0;
    }
}

/* Returns an `enum choice` for an occurrence that has just ended. */
int choose_stack(struct thread *thread, const struct timing_sum *one, uint64_t use, uint64_t now);
__attribute__((noinline)) int choose_stack(struct thread *thread, const struct timing_sum *one,
                                           uint64_t use, uint64_t now)
{
    uint32_t key = (uint32_t)use;
    struct thinning *thinning = bpf_map_lookup_elem(&thinnings, &key);
    if (!thread || !one || !thinning || use >= STACK_USES)
        return NO_STACK;
    uint64_t time = one->time, usual = thread->usual_time[use];
    thread->usual_time[use] = usual - usual / 32 + time / 32;
    renew_allowances(thinning, now);
    bool is_long = time >= ALWAYS_LONG || (time >= MILLISECOND && time / RARE_RATIO >= usual);
    if (is_long && thinning->rare++ < MOST_RARE)
        return OWN_STACK;
    if (thinning->stacks >= STACKS_PER_ROUND ||
        now - thinning->round_start > 2 * STACKS_PER_ROUND * STACK_INTERVAL)
        renew_threshold(thinning, now);
    if (time >= thinning->threshold || is_drawn(thinning, time)) {
        if (thinning->stacks++ == 0 || time < thinning->shortest)
            thinning->shortest = time;
        return time >= thinning->threshold ? OWN_STACK : DRAWN_STACK;
    }
    bool is_new = use != FOR_WAKEUP && !knows_site(thread, one->key.site, false);
    return is_new && thinning->new_sites++ < MOST_NEW_SITES ? OWN_STACK : NO_STACK;
}

/* This CPU's T. */
static __always_inline uint64_t stack_threshold(uint32_t use)
{
    const struct thinning *thinning = bpf_map_lookup_elem(&thinnings, &use);
    return thinning ? thinning->threshold : 0;
}

/* Keeps a message until send_stack(). */
static __always_inline void stage(struct thread *thread, enum stack_use use,
                                  enum timing_message message, const struct timing_sum *one,
                                  enum choice choice)
{
    thread->staged[use].sums[0] = *one;
    thread->staged[use].header = (struct timing_header){.message = (uint8_t)message,
                                                        .is_drawn = choice == DRAWN_STACK,
                                                        .count = 1,
                                                        .is_alone = true};
}

/*
 * Counts an occurrence of the running thread; see add_occurrence(). If it returns true, the
 * occurrence is staged and the program must end with send_stack().
 */
static __always_inline bool record_occurrence(const struct output *output, struct task_struct *task,
                                              struct thread *thread, const struct timing_sum *one,
                                              enum stack_use use, bool is_alone)
{
    bool may_have_stack = takes_stacks() && !thread->staged[use].header.count;
    enum choice choice =
        may_have_stack ? (enum choice)choose_stack(thread, one, use, output->now) : NO_STACK;
    if (choice == NO_STACK) {
        add_occurrence(output, task, thread, one, is_alone);
        return false;
    }
    /* The sums so far belong to the stacks that were drawn before. */
    if (choice == DRAWN_STACK)
        flush_sums(output, task, thread);
    stage(thread, use, MESSAGE_SUMS, one, choice);
    return true;
}

/*
 * Sends what is staged for that use with the running thread's stack, but without its runtime's
 * frames. Any type of program may call it.
 */
static __always_inline void send_staged(void *context, struct thread *thread, enum stack_use use)
{
    struct staged_message *staged = &thread->staged[use];
    uint64_t size = sizeof staged->header + staged->header.count * sizeof *staged->sums;
    barrier_var(size);
    if (!staged->header.count || size > sizeof *staged)
        return;
    bool is_sent =
        bpf_perf_event_output(context, &stack_outputs, BPF_F_CURRENT_CPU, staged, size) == 0;
    if (is_sent && use != FOR_WAKEUP)
        knows_site(thread, staged->sums[0].key.site, true);
    /* The ring may still have room for it without the stack. */
    if (!is_sent && !send_message(&(struct output){.context = context}, staged, size, 0) &&
        use != FOR_WAKEUP)
        count_unsent(staged->sums[0].key.timed, staged->header.count);
    staged->header.count = 0;
}

/*
 * The same with its runtime's frames. It may not return, so call it last, and from the program's
 * own function. `dispatcher` is &raw_dispatcher in a raw_tp program, &probe_dispatcher in a kprobe.
 */
static __always_inline void send_stack(void *context, struct thread *thread, enum stack_use use,
                                       void *dispatcher)
{
    thread->walked_for = thread->walked_for << 2 | (use + 1);
    bpf_tail_call(context, dispatcher, 0);
    thread->walked_for >>= 2;
    send_staged(context, thread, use);
}

/* The dispatcher and the walkers end by handing over to this. */
static __always_inline int send_after_walk(void *context)
{
    struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
    if (!thread)
        return 0;
    uint32_t use = (thread->walked_for & 3) - 1;
    thread->walked_for >>= 2;
    if (use < STACK_USES)
        send_staged(context, thread, use);
    return 0;
}
