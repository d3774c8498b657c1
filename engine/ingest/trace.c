#include "engine/ingest/trace.h"

#include <assert.h>
#include <xxhash.h>

#include "engine/ingest/splice.h"
#include "engine/model/registers.h"

enum { MAX_KNOWN_PATHS = 256 * 1024 };

/*
 * Most samples have callers that an earlier one had, so those are looked up whole, by a hash of
 * their addresses and of all that gives them their meaning. Returns the id of a known_path, which
 * is all zeroes if it is new.
 */
static uint32_t look_up_path(struct table *paths, const uint64_t *addresses, size_t count,
                             uint64_t meaning)
{
    uint64_t hash = XXH3_64bits_withSeed(addresses, count * sizeof *addresses, meaning);
    return table_intern(paths, &hash, sizeof hash);
}

/* With no registers there is only the kernel's chain, and no telling whether it skips a caller. */
static void take_chain(const struct sampled_stack *sampled, struct trace *trace)
{
    trace->checked = trace->count = MIN(sampled->user_depth, trace->capacity);
    for (size_t i = 0; i < trace->count; i++) {
        trace->addresses[i] = sampled_user_chain(sampled)[i] - (i > 0);
        trace->stack_pointers[i] = 0;
    }
}

/*
 * As unwind_check(), which takes a rule for each frame, but it remembers the outcome. Returns the
 * known_path that stands for the callers as they are then, or 0.
 */
static uint32_t check_chain(struct table *paths, const struct rule_lookup *lookup,
                            const struct unwind_input *input, struct trace *trace)
{
    uint64_t meaning = lookup->thread->process->maps->version << 16 ^ trace->checked << 1;
    uint32_t id =
        look_up_path(paths, trace->addresses + 1, trace->count - 1, meaning ^ trace->whole);
    struct known_path *path = table_at(paths, id);
    if (path->trusted) {
        trace->checked = trace->count = path->trusted;
        trace->whole = path->is_whole;
        return id;
    }
    if (!unwind_check(input, trace) || lookup->lacked_table)
        return 0;
    path->trusted = (uint16_t)trace->count;
    path->is_whole = trace->whole;
    return id;
}

/*
 * Step one. Both parts together get at most the source's `max_stack` frames, the kernel's first.
 * The user part lies in the ingest's buffers.
 */
static void unwind_sample(struct ingest *ingest, struct rule_lookup *lookup,
                          const struct sample_record *sample, struct unwound *unwound)
{
    const struct source *source = ingest->profile.source;
    const struct sampled_stack *sampled = sample_stack(sample);
    size_t most = source->max_stack ?: DEFAULT_MAX_STACK;
    assert(most <= LARGEST_MAX_STACK);
    bool in_kernel = sample->mode == MODE_KERNEL;
    unwound->mode = sample->mode;
    unwound->ip = sample->ip;
    unwound->kernel = sampled->words;
    unwound->kernel_depth = in_kernel ? MIN(sampled->kernel_depth, most) : 0;
    unwound->user_path = 0;
    unwound->user = (struct trace){
        .addresses = ingest->addresses,
        .stack_pointers = ingest->stack_pointers,
        .capacity = in_kernel ? most - MAX(unwound->kernel_depth, 1) : most,
    };

    struct unwind_input input; /* not cleared, since its registers are many */
    input.stack = sampled_copy(sampled);
    input.stack_size = sampled->copy_size;
    input.chain = sampled_user_chain(sampled);
    input.chain_length = sampled->user_depth;
    input.rule_at = unwinder_rule_at;
    input.context = lookup;
    if (!registers_translate(source->machine, sampled, &input)) {
        take_chain(sampled, &unwound->user);
        return;
    }
    /* The kernel puts a precise event's address among the registers, but not in the chain. */
    if (input.chain_length)
        input.registers[input.machine->pc] = input.chain[0];
    unwind(&input, &unwound->user);
    if (unwound->user.checked < unwound->user.count)
        unwound->user_path = check_chain(&ingest->paths, lookup, &input, &unwound->user);
}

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

/* The frame that an address of the thread's was in at `time`. */
static uint32_t intern_frame(struct ingest *ingest, const struct thread *thread, uint64_t time,
                             enum mode mode, uint64_t address)
{
    struct frame_key key = {.module = MODULE_UNKNOWN};
    const struct mapping *mapping =
        mode == MODE_USER ? maps_find(thread->process->maps, address) : NULL;
    if (mode == MODE_KERNEL) {
        key.module = kernel_module_at(ingest, address);
        key.offset = address;
        jits_locate_kernel(&ingest->jits, address, &key);
    } else if (mapping && mapping->module == MODULE_ANONYMOUS) {
        jits_locate(&ingest->jits, thread, address, time, &key);
    } else if (mapping) {
        key = frame_key_in(mapping, address);
    }
    return stacks_intern_frame(&ingest->profile.stacks, &key, thread, mapping);
}

static uint32_t path_of(struct ingest *ingest, const struct thread *thread,
                        const struct segment *segment, uint32_t callers)
{
    uint64_t code_version = segment->mode == MODE_KERNEL
                                ? hash_pair(ingest->kernel, jits_kernel_version(&ingest->jits))
                                : thread->process->maps->version;
    uint64_t meaning = hash_pair(code_version, callers | (uint64_t)segment->mode << 32);
    return look_up_path(&ingest->paths, segment->addresses, segment->count, meaning);
}

/* The stack of a segment's frames when they are called from `callers`. */
static uint32_t intern_segment(struct ingest *ingest, const struct thread *thread, uint64_t time,
                               const struct segment *segment, uint32_t callers)
{
    struct stacks *stacks = &ingest->profile.stacks;
    uint32_t id = segment->path ?: path_of(ingest, thread, segment, callers);
    struct known_path *path = table_at(&ingest->paths, id);
    if (path->stack)
        return path->stack;
    uint32_t stack = callers;
    bool has_generated_code = false;
    for (size_t i = segment->count; i-- > 0;) {
        uint32_t frame = intern_frame(ingest, thread, time, segment->mode,
                                      segment->addresses[i] - segment->has_return_addresses);
        has_generated_code |= stacks_frame(stacks, frame)->kind == CODE_JIT;
        stack = stacks_push(stacks, stack, frame);
    }
    /* Generated code is replaced while the mappings stay as they are. */
    if (!has_generated_code)
        path->stack = stack;
    return stack;
}

/* Step three. It changes nothing in the list. */
static struct callchain intern_list(struct ingest *ingest, const struct thread *thread,
                                    uint64_t time, const struct frame_list *list)
{
    uint32_t callers = list->is_cut ? STACK_CUT : 0;
    for (size_t i = list->count - 1; i > 0; i--)
        callers = intern_segment(ingest, thread, time, &list->segments[i], callers);
    const struct segment *own = &list->segments[0];
    assert(own->count == 1);
    return (struct callchain){
        .frame = intern_frame(ingest, thread, time, own->mode, own->addresses[0]),
        .callers = callers,
    };
}

struct callchain trace_intern(struct ingest *ingest, const struct thread *thread,
                              const struct sample_record *sample, struct trace *user)
{
    uint64_t time = sample->head.time;
    if (!sample->has_stack || ingest->profile.ignored.stacks || sample->mode == MODE_OTHER)
        return (struct callchain){.frame =
                                      intern_frame(ingest, thread, time, sample->mode, sample->ip)};
    /* Only here, so that the id of a path holds through all three steps. */
    if (ingest->paths.count >= MAX_KNOWN_PATHS - MAX_SEGMENTS)
        table_clear(&ingest->paths);

    struct rule_lookup lookup = {.unwinder = &ingest->unwinder, .thread = thread};
    struct unwound unwound;
    struct frame_list list;
    unwind_sample(ingest, &lookup, sample, &unwound);
    splice_frames(&unwound, &lookup, &list);
    struct callchain callchain = intern_list(ingest, thread, time, &list);
    if (user)
        *user = unwound.user;
    return callchain;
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
