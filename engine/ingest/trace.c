#include "engine/ingest/trace.h"

#include <xxhash.h>

#include "engine/model/registers.h"

enum { MAX_KNOWN_PATHS = 256 * 1024 };

/* One sample on its way. */
struct tracing {
    struct ingest *ingest;
    const struct thread *thread;
    uint64_t time;
    bool met_generated_code;
};

static uint32_t kernel_module_at(struct ingest *ingest, uint64_t address)
{
    struct profile *profile = &ingest->profile;
    const GArray *modules = profile->source->kernel_modules;
    for (size_t i = 0; modules && i < modules->len; i++) {
        const struct kernel_module *module = &g_array_index(modules, struct kernel_module, i);
        if (address >= module->start && address < module->end)
            return modules_add(&profile->modules, CODE_KERNEL,
                               &(struct origin){.path = module->name});
    }
    return ingest->kernel;
}

static uint32_t frame_at(struct tracing *tracing, enum mode mode, uint64_t address)
{
    struct ingest *ingest = tracing->ingest;
    struct profile *profile = &ingest->profile;
    struct frame_key key = {.module = MODULE_UNKNOWN};
    const struct mapping *mapping =
        mode == MODE_USER ? maps_find(tracing->thread->process->maps, address) : NULL;
    if (mode == MODE_KERNEL) {
        key.module = kernel_module_at(ingest, address);
        key.offset = address;
        jits_locate_kernel(&ingest->jits, address, &key);
    } else if (mapping && mapping->module == MODULE_ANONYMOUS) {
        tracing->met_generated_code = true;
        jits_locate(&ingest->jits, tracing->thread, address, tracing->time, &key);
    } else if (mapping) {
        key = frame_key_in(mapping, address);
    }
    return stacks_intern_frame(&profile->stacks, &key, tracing->thread, mapping);
}

/*
 * Most samples have callers that an earlier one had, so those are looked up whole, by a hash of
 * their addresses and of all that gives them their meaning. The entry's stack is 0 if it is new.
 */
static struct known_path *look_up_path(struct ingest *ingest, const uint64_t *addresses,
                                       size_t count, uint64_t meaning)
{
    uint64_t hash = XXH3_64bits_withSeed(addresses, count * sizeof *addresses, meaning);
    if (ingest->paths.count == MAX_KNOWN_PATHS)
        table_clear(&ingest->paths);
    return table_entry(&ingest->paths, &hash, sizeof hash);
}

static uint32_t user_callers(struct tracing *tracing, const struct unwind_input *input,
                             struct trace *trace)
{
    struct ingest *ingest = tracing->ingest;
    struct profile *profile = &ingest->profile;
    struct known_path *path = look_up_path(ingest, trace->addresses + 1, trace->count - 1,
                                           tracing->thread->process->maps->version << 16 ^
                                               trace->checked << 1 ^ trace->whole);
    if (path->stack)
        return path->stack;
    unwind_check(input, trace);
    uint32_t stack = trace->whole ? 0 : STACK_CUT;
    for (size_t i = trace->count; i-- > 1;)
        stack =
            stacks_push(&profile->stacks, stack, frame_at(tracing, MODE_USER, trace->addresses[i]));
    if (!tracing->met_generated_code && !ingest->unwinder.lacked_table)
        path->stack = stack;
    return stack;
}

/* `user` is where the kernel was entered from, if it has a frame. */
static uint32_t kernel_callers(struct tracing *tracing, const uint64_t *chain, size_t depth,
                               struct callchain user)
{
    struct ingest *ingest = tracing->ingest;
    struct profile *profile = &ingest->profile;
    uint64_t meaning = hash_words((uint64_t[]){user.frame | (uint64_t)user.callers << 32,
                                               ingest->kernel, jits_kernel_version(&ingest->jits)},
                                  3 * sizeof meaning);
    struct known_path *path = look_up_path(ingest, chain + 1, depth - 1, meaning);
    if (path->stack)
        return path->stack;
    uint32_t stack =
        user.frame ? stacks_push(&profile->stacks, user.callers, user.frame) : user.callers;
    while (--depth)
        stack =
            stacks_push(&profile->stacks, stack, frame_at(tracing, MODE_KERNEL, chain[depth] - 1));
    return path->stack = stack;
}

/* With no registers there is only the kernel's chain, and no telling whether it skips a caller. */
static void take_chain(const struct sampled_stack *sampled, struct trace *trace)
{
    trace->checked = trace->count = MIN(sampled->user_depth, trace->capacity);
    for (size_t i = 0; i < trace->count; i++)
        trace->addresses[i] = sampled_user_chain(sampled)[i] - (i > 0);
}

/*
 * A precise event's address is from a moment before the interrupt that took the stack. Meanwhile
 * the program may have called on, and then the sample's function is one of the first few frames.
 * Or it has returned, and then its nearest callers are gone, while the outer ones still hold.
 */
enum { SKID_FRAMES = 3 };

static void fit_to_precise_ip(struct tracing *tracing, const struct unwind_input *input,
                              struct trace *trace, uint64_t ip)
{
    struct unwinder *unwinder = &tracing->ingest->unwinder;
    uint64_t *addresses = trace->addresses;
    if (!unwinder_is_same_function(unwinder, ip, addresses[0])) {
        unwind_check(input, trace);
        size_t own = 1, most = MIN(trace->count, SKID_FRAMES);
        while (own < most && !unwinder_is_same_function(unwinder, ip, addresses[own]))
            own++;
        if (own < most) {
            trace->count -= own;
            memmove(addresses, addresses + own, trace->count * sizeof *addresses);
        } else if (trace->count >= SKID_FRAMES) {
            addresses[1] = UNKNOWN_CALLER;
        } else {
            trace->count = 1;
            trace->whole = false;
        }
        trace->checked = trace->count;
    }
    addresses[0] = ip;
}

/* The same for kernel_callers(). */
static uint32_t precise_kernel_callers(struct tracing *tracing, const uint64_t *chain, size_t depth,
                                       struct callchain user, uint64_t ip)
{
    for (size_t own = 0; own < MIN(depth, SKID_FRAMES); own++)
        if (addresses_are_near(ip, chain[own]))
            return kernel_callers(tracing, chain + own, depth - own, user);
    size_t gone = depth > 1;
    return stacks_push(&tracing->ingest->profile.stacks,
                       kernel_callers(tracing, chain + gone, depth - gone, user),
                       frame_at(tracing, MODE_OTHER, UNKNOWN_CALLER));
}

/* `room` is how many frames there may be. `ip` is the sample's, if it was taken in user code. */
static struct callchain user_part(struct tracing *tracing, const struct sampled_stack *sampled,
                                  size_t room, const uint64_t *ip)
{
    struct ingest *ingest = tracing->ingest;
    struct profile *profile = &ingest->profile;
    struct trace trace = {.addresses = ingest->addresses, .capacity = room};
    struct unwind_input input;
    input.stack = sampled_copy(sampled);
    input.stack_size = sampled->copy_size;
    input.chain = sampled_user_chain(sampled);
    input.chain_length = sampled->user_depth;
    input.rule_at = unwinder_rule_at;
    input.context = &ingest->unwinder;
    ingest->unwinder.thread = tracing->thread;
    ingest->unwinder.lacked_table = false;
    if (registers_translate(profile->source->machine, sampled, &input)) {
        /* The kernel puts a precise event's address among the registers, but not in the chain. */
        if (input.chain_length)
            input.registers[input.machine->pc] = input.chain[0];
        unwind(&input, &trace);
    } else {
        take_chain(sampled, &trace);
    }
    if (ip && trace.count && trace.addresses[0] != *ip)
        fit_to_precise_ip(tracing, &input, &trace, *ip);
    if (ingest->observer && trace.checked < trace.count)
        unwind_check(&input, &trace);
    ingest->last_trace = trace;
    /* Self time never depends on unwinding. */
    struct callchain callchain = {.callers = ip || !room ? STACK_CUT : 0};
    if (trace.count)
        callchain.callers = user_callers(tracing, &input, &trace);
    if (ip || trace.count)
        callchain.frame = frame_at(tracing, MODE_USER, ip ? *ip : trace.addresses[0]);
    return callchain;
}

struct callchain trace_intern(struct ingest *ingest, const struct thread *thread,
                              const struct sample_record *sample)
{
    struct profile *profile = &ingest->profile;
    struct tracing tracing = {ingest, thread, sample->head.time, false};
    if (!sample->has_stack || profile->ignored.stacks || sample->mode == MODE_OTHER)
        return (struct callchain){frame_at(&tracing, sample->mode, sample->ip), 0};
    const struct sampled_stack *sampled = sample_stack(sample);
    size_t most = profile->source->max_stack ?: DEFAULT_MAX_STACK;
    if (sample->mode == MODE_USER)
        return user_part(&tracing, sampled, most, &sample->ip);
    size_t depth = MIN(MAX(sampled->kernel_depth, 1), most);
    struct callchain user = user_part(&tracing, sampled, most - depth, NULL);
    uint32_t callers =
        sampled->kernel_depth && sampled->words[0] != sample->ip
            ? precise_kernel_callers(&tracing, sampled->words, depth, user, sample->ip)
            : kernel_callers(&tracing, sampled->words, depth, user);
    return (struct callchain){frame_at(&tracing, MODE_KERNEL, sample->ip), callers};
}

void trace_prefetch(struct ingest *ingest, const struct sample_record *const *samples,
                    const struct thread *const *threads, size_t count)
{
    struct frame_key keys[TABLE_BATCH];
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = samples[i]->mode == MODE_USER && threads[i]
                                            ? maps_find(threads[i]->process->maps, samples[i]->ip)
                                            : NULL;
        keys[i] = mapping ? frame_key_in(mapping, samples[i]->ip)
                          : (struct frame_key){samples[i]->ip, ingest->kernel};
    }
    table_prefetch(&ingest->profile.stacks.frames, keys, FRAME_KEY_SIZE, sizeof *keys, count);
}

struct callchain trace_intern_label(struct profile *profile, enum stack_label label)
{
    static const char *const words[] = {[LABEL_ALREADY_ASLEEP] = "[asleep since before the start]",
                                        [LABEL_NO_STACK] = "[no stack]"};
    return (struct callchain){
        stacks_named_frame(&profile->stacks, "[unknown]", words[label], 0, CODE_UNKNOWN), 0};
}
