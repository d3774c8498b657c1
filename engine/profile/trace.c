#include "engine/profile/trace.h"

#include <xxhash.h>

#include "engine/capture/registers.h"

enum { MAX_KNOWN_PATHS = 256 * 1024 };

/* One sample on its way. */
struct tracing {
    struct profile *profile;
    const struct thread *thread;
    uint64_t time;
    bool met_generated_code;
};

/* The stack of `address` when called from `caller`. */
static uint32_t push_frame(struct tracing *tracing, enum mode mode, uint64_t address,
                           uint32_t caller)
{
    struct profile *profile = tracing->profile;
    struct stack key = {.module = MODULE_UNKNOWN, .caller = caller};
    const struct mapping *mapping =
        mode == MODE_USER ? maps_find(tracing->thread->process->maps, address) : NULL;
    if (mode == MODE_KERNEL) {
        key.module = profile->kernel;
        key.offset = address;
        jits_locate_kernel(&profile->jits, address, &key);
    } else if (mapping && mapping->module == MODULE_ANONYMOUS) {
        tracing->met_generated_code = true;
        jits_locate(&profile->jits, tracing->thread, address, tracing->time, &key);
    } else if (mapping) {
        key.module = mapping->module;
        key.offset = address - mapping->start + mapping->offset;
    }
    uint32_t id = table_find(&profile->stacks.stacks, &key, STACK_KEY_SIZE);
    if (id)
        return id;
    struct witness witness = thread_witness(tracing->thread, mapping);
    return stacks_add(&profile->stacks, &key, &witness);
}

/*
 * Most samples have callers that an earlier one had, so those are looked up whole, by a hash of
 * their addresses and of the mappings that give them their meaning.
 */
static uint32_t push_user_callers(struct tracing *tracing, const struct unwind_input *input,
                                  struct trace *trace)
{
    struct profile *profile = tracing->profile;
    uint64_t seed =
        tracing->thread->process->maps->version << 16 ^ trace->checked << 1 ^ trace->whole;
    uint64_t hash = XXH3_64bits_withSeed(trace->addresses + 1,
                                         (trace->count - 1) * sizeof *trace->addresses, seed);
    uint32_t known = table_find(&profile->paths, &hash, sizeof hash);
    if (known)
        return ((const struct known_path *)table_at(&profile->paths, known))->stack;
    unwind_check(input, trace);
    uint32_t stack = trace->whole ? 0 : STACK_CUT;
    for (size_t i = trace->count; i-- > 1;)
        stack = push_frame(tracing, MODE_USER, trace->addresses[i], stack);
    if (profile->paths.count == MAX_KNOWN_PATHS)
        table_clear(&profile->paths);
    if (!tracing->met_generated_code && !profile->unwinder.lacked_table)
        ((struct known_path *)table_entry(&profile->paths, &hash, sizeof hash))->stack = stack;
    return stack;
}

/* With no registers there is only the kernel's chain, and no telling whether it skips a caller. */
static void take_chain(const struct sampled_stack *sampled, struct trace *trace)
{
    trace->checked = trace->count = MIN(sampled->user_depth, trace->capacity);
    for (size_t i = 0; i < trace->count; i++)
        trace->addresses[i] = sampled_user_chain(sampled)[i] - (i > 0);
}

/* `room` is how many frames there may be. `ip` is the sample's, if it was taken in user code. */
static uint32_t push_user_part(struct tracing *tracing, const struct sampled_stack *sampled,
                               size_t room, const uint64_t *ip)
{
    struct profile *profile = tracing->profile;
    struct trace trace = {.addresses = profile->addresses, .capacity = room};
    struct unwind_input input;
    input.stack = sampled_copy(sampled);
    input.stack_size = sampled->copy_size;
    input.chain = sampled_user_chain(sampled);
    input.chain_length = sampled->user_depth;
    input.rule_at = unwinder_rule_at;
    input.context = &profile->unwinder;
    profile->unwinder.thread = tracing->thread;
    profile->unwinder.lacked_table = false;
    if (registers_translate(profile->source->machine, sampled, &input))
        unwind(&input, &trace);
    else
        take_chain(sampled, &trace);
    /* Self time never depends on unwinding. */
    if (!trace.count)
        return ip ? push_frame(tracing, MODE_USER, *ip, STACK_CUT) : room ? 0 : STACK_CUT;
    return push_frame(tracing, MODE_USER, ip ? *ip : trace.addresses[0],
                      push_user_callers(tracing, &input, &trace));
}

uint32_t trace_intern(struct profile *profile, const struct thread *thread,
                      const struct sample_record *sample)
{
    struct tracing tracing = {profile, thread, sample->head.time, false};
    if (!sample->has_stack || sample->mode == MODE_OTHER)
        return push_frame(&tracing, sample->mode, sample->ip, 0);
    const struct sampled_stack *sampled = sample_stack(sample);
    size_t most = profile->source->max_stack ?: DEFAULT_MAX_STACK;
    if (sample->mode == MODE_USER)
        return push_user_part(&tracing, sampled, most, &sample->ip);

    size_t depth = MIN(MAX(sampled->kernel_depth, 1), most);
    uint32_t stack = push_user_part(&tracing, sampled, most - depth, NULL);
    while (--depth)
        stack = push_frame(&tracing, MODE_KERNEL, sampled->words[depth] - 1, stack);
    return push_frame(&tracing, MODE_KERNEL, sample->ip, stack);
}

uint32_t trace_intern_label(struct profile *profile, enum stack_label label)
{
    static const char *const words[] = {[LABEL_ALREADY_ASLEEP] = "[asleep since before the start]",
                                        [LABEL_NO_STACK] = "[no stack]"};
    return stacks_intern_named(&profile->stacks, 0, "[unknown]", words[label], CODE_UNKNOWN);
}
