#include "engine/ingest/trace.h"

#include <assert.h>
#include <xxhash.h>

#include "engine/ingest/splice.h"
#include "engine/model/registers.h"

enum {
    MAX_KNOWN_PATHS = 256 * 1024,
    FLAT_DEPTH = 32, /* how far a sample without a stack is unwound to find a runtime's frame */
};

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

/* The context of unwinding. */
struct rule_source {
    struct rule_lookup lookup; /* first, since unwinder_rule_at() takes it for the whole */
    struct hosted *hosted;     /* or NULL */
};

static void amend_rule(void *context, const struct unwind_input *input,
                       const struct frame_state *frame, struct rule *rule)
{
    const struct hosted *hosted = ((struct rule_source *)context)->hosted;
    const struct runtime *runtime = hosted->runtime;
    assert(input == hosted->sample.stack);
    runtime->type->amend_rule(runtime->instance, &hosted->sample, frame, rule);
}

static size_t most_frames(const struct ingest *ingest)
{
    size_t most = ingest->profile.source->max_stack ?: DEFAULT_MAX_STACK;
    assert(most <= LARGEST_MAX_STACK);
    return most;
}

static struct latest_layout *latest_layout_of(struct ingest *ingest, const struct record *record)
{
    return &ingest->latest_layouts[(uint32_t)record->tid % LATEST_LAYOUTS];
}

static void keep_layout(struct latest_layout *layout, const struct unwind_input *input,
                        const struct trace *trace)
{
    uint64_t end = input->registers[input->machine->sp] + input->stack_size;
    layout->count = (uint16_t)MIN(trace->count, LATEST_LAYOUT_DEPTH);
    for (size_t i = 0; i < layout->count; i++)
        layout->from_end[i] = (uint16_t)(end - trace->stack_pointers[trace->count - 1 - i]);
}

void trace_prefetch_copy(struct ingest *ingest, const struct sample_record *sample)
{
    enum { CACHE_LINE = 64, INNERMOST = 2048 };
    const struct sampled_stack *sampled = sample_stack(sample);
    const char *copy = sampled_copy(sampled);
    for (size_t at = 0; at < MIN(sampled->copy_size, INNERMOST); at += CACHE_LINE)
        prefetch(copy + at);
    /* A return address lies just below its caller's frame. */
    const struct latest_layout *layout = latest_layout_of(ingest, &sample->head);
    for (size_t i = 0; i < layout->count; i++)
        if (layout->from_end[i] + sizeof(uint64_t) < sampled->copy_size)
            prefetch(copy + sampled->copy_size - layout->from_end[i] - sizeof(uint64_t));
}

/*
 * Step one. Both parts together get at most `most` frames, the kernel's first. The user part lies
 * in the ingest's buffers.
 */
static void unwind_sample(struct ingest *ingest, struct rule_source *rules,
                          const struct sample_record *sample, size_t most, struct unwound *unwound)
{
    const struct sampled_stack *sampled = sample_stack(sample);
    struct hosted *hosted = rules->hosted;
    bool in_kernel = sample->mode == MODE_KERNEL;
    unwound->mode = sample->mode;
    unwound->ip = sample->ip;
    unwound->kernel = sampled->words;
    unwound->kernel_depth = in_kernel ? MIN(sampled->kernel_depth, most) : 0;
    unwound->user_path = 0;
    unwound->user = (struct trace){
        .addresses = ingest->addresses,
        .stack_pointers = ingest->stack_pointers,
        .frame_pointers = hosted ? ingest->frame_pointers : NULL,
        .capacity = in_kernel ? most - MAX(unwound->kernel_depth, 1) : most,
    };

    struct unwind_input *input = &unwound->input; /* not cleared, since its registers are many */
    input->stack = sampled_copy(sampled);
    input->stack_size = sampled->copy_size;
    input->chain = sampled_user_chain(sampled);
    input->chain_length = sampled->user_depth;
    input->rule_at = unwinder_rule_at;
    input->amend_rule = hosted && hosted->runtime->type->amend_rule ? amend_rule : NULL;
    input->context = rules;
    if (!registers_translate(ingest->profile.source->machine, sampled, input)) {
        take_chain(sampled, &unwound->user);
        return;
    }
    if (hosted)
        hosted->sample.stack = input;
    /* The kernel puts a precise event's address among the registers, but not in the chain. */
    if (input->chain_length)
        input->registers[input->machine->pc] = input->chain[0];
    unwind(input, &unwound->user);
    if (sampled->lent_copy)
        keep_layout(latest_layout_of(ingest, &sample->head), input, &unwound->user);
    if (unwound->user.checked < unwound->user.count)
        unwound->user_path = check_chain(&ingest->paths, &rules->lookup, input, &unwound->user);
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

/* A hash of all that gives a segment's addresses their stack. */
static uint64_t meaning_of(struct ingest *ingest, const struct thread *thread,
                           const struct segment *segment, uint32_t callers)
{
    uint64_t code_version = segment->mode == MODE_KERNEL
                                ? hash_pair(ingest->kernel, jits_kernel_version(&ingest->jits))
                                : thread->process->maps->version;
    return hash_pair(code_version, callers | (uint64_t)segment->mode << 32);
}

/* A new stack mostly has the outer callers of the last new one of its process. */
static struct latest_path *latest_path_of(struct ingest *ingest, uint64_t meaning)
{
    struct latest_path *latest = &ingest->latest_paths[meaning % LATEST_PATHS];
    if (latest->meaning != meaning)
        latest->depth = 0;
    latest->meaning = meaning;
    return latest;
}

static size_t count_shared_callers(const struct latest_path *latest, const struct segment *segment)
{
    size_t depth = 0;
    while (depth < MIN(latest->depth, segment->count) &&
           latest->at[depth].address == segment->addresses[segment->count - 1 - depth])
        depth++;
    return depth;
}

/* The stack of a segment's frames when they are called from `callers`. */
static uint32_t intern_segment(struct ingest *ingest, const struct thread *thread, uint64_t time,
                               const struct segment *segment, uint32_t callers)
{
    struct stacks *stacks = &ingest->profile.stacks;
    uint64_t meaning = meaning_of(ingest, thread, segment, callers);
    uint32_t id =
        segment->path ?: look_up_path(&ingest->paths, segment->addresses, segment->count, meaning);
    struct known_path *path = table_at(&ingest->paths, id);
    if (path->stack)
        return path->stack;
    struct latest_path *latest = latest_path_of(ingest, meaning);
    size_t depth = count_shared_callers(latest, segment);
    uint32_t stack = depth ? latest->at[depth - 1].stack : callers;
    bool has_generated_code = false;
    for (latest->depth = depth; depth < segment->count; depth++) {
        uint64_t address = segment->addresses[segment->count - 1 - depth];
        uint32_t frame = intern_frame(ingest, thread, time, segment->mode,
                                      address - segment->has_return_addresses);
        has_generated_code |= stacks_frame(stacks, frame)->kind == CODE_JIT;
        stack = stacks_push(stacks, stack, frame);
        if (!has_generated_code && depth < LATEST_PATH_DEPTH)
            latest->at[latest->depth++] = (struct latest_call){address, stack};
    }
    /* Generated code is replaced while the mappings stay as they are. */
    if (!has_generated_code)
        path->stack = stack;
    return stack;
}

static bool always(const char *symbol)
{
    (void)symbol;
    return true;
}

/* A native frame of a sample that has a runtime's frames too. */
static uint32_t intern_hosting_frame(struct ingest *ingest, const struct thread *thread,
                                     uint64_t time, enum mode mode, uint64_t address)
{
    uint32_t id = intern_frame(ingest, thread, time, mode, address);
    struct stacks *stacks = &ingest->profile.stacks;
    const struct frame *frame = stacks_frame(stacks, id);
    if (frame->kind == CODE_JIT && !frame->is_machinery &&
        thread->process->runtime->type->generates_code)
        stacks_set_machinery(stacks, modules_at(stacks->modules, frame->module), always);
    return id;
}

/* The stack of the runtime's frames and the user frames, without the sample's own. */
static uint32_t intern_hosted(struct ingest *ingest, const struct thread *thread, uint64_t time,
                              const struct frame_list *list, uint32_t stack)
{
    struct stacks *stacks = &ingest->profile.stacks;
    const struct runtime_frame *frames = list->runtime.at;
    size_t own = list->segments[0].mode == MODE_USER;
    size_t natives = list->user->count, left = list->runtime.count;
    while (left || natives > own) {
        uint32_t frame;
        if (left && frames[left - 1].callees >= natives) {
            left--;
            frame = stacks_runtime_frame(stacks, frames[left].function, frames[left].line, thread);
        } else {
            natives--;
            frame = intern_hosting_frame(ingest, thread, time, MODE_USER,
                                         list->user->addresses[natives]);
        }
        stack = stacks_push(stacks, stack, frame);
    }
    return stack;
}

/* Step three. It changes nothing in the list. */
static struct callchain intern_list(struct ingest *ingest, const struct thread *thread,
                                    uint64_t time, const struct frame_list *list)
{
    uint32_t callers = list->is_cut ? STACK_CUT : 0;
    if (list->runtime.count)
        callers = intern_hosted(ingest, thread, time, list, callers);
    for (size_t i = list->count - 1; i > 0; i--)
        callers = intern_segment(ingest, thread, time, &list->segments[i], callers);
    const struct segment *own = &list->segments[0];
    assert(own->count == 1);
    uint32_t frame = list->runtime.count
                         ? intern_hosting_frame(ingest, thread, time, own->mode, *own->addresses)
                         : intern_frame(ingest, thread, time, own->mode, *own->addresses);
    return (struct callchain){frame, callers};
}

/* Fills in `hosted` and returns it, if the sample's process has a runtime that can be read. */
static struct hosted *find_runtime(struct ingest *ingest, const struct thread *thread,
                                   const struct sample_record *sample, struct hosted *hosted)
{
    if (!thread->process->runtime)
        return NULL;
    hosted->runtime = runtimes_prepare(&ingest->runtimes, thread, &sample->head, &hosted->sample);
    hosted->room = ingest->runtime_frames;
    hosted->capacity = most_frames(ingest);
    return hosted->runtime ? hosted : NULL;
}

/* Whether a frame's name, which may be still to come, could make it machinery. */
static bool may_be_machinery(const struct ingest *ingest, const struct runtime *runtime,
                             uint32_t id)
{
    const struct frame *frame = stacks_frame(&ingest->profile.stacks, id);
    return frame->kind == CODE_JIT ? runtime->type->generates_code
                                   : frame->module == runtime->mapping.module;
}

/* A sample without a stack. If it is in a runtime's machinery, it gets the frame being run. */
static struct callchain intern_flat(struct ingest *ingest, const struct thread *thread,
                                    const struct sample_record *sample)
{
    uint64_t time = sample->head.time, ip = sample->ip, no_pointer = 0;
    uint32_t own = intern_frame(ingest, thread, time, sample->mode, ip);
    struct hosted hosted;
    if (sample->mode != MODE_USER || !find_runtime(ingest, thread, sample, &hosted) ||
        !may_be_machinery(ingest, hosted.runtime, own))
        return (struct callchain){own, 0};

    struct rule_source rules = {{.unwinder = &ingest->unwinder, .thread = thread}, &hosted};
    struct unwound unwound;
    unwound.mode = MODE_USER;
    unwound.ip = ip;
    unwound.user_path = 0;
    unwound.user = (struct trace){&ip, &no_pointer, .count = 1, .capacity = 1, .checked = 1};
    if (hosted.runtime->type->reads_stacks && (sample->has_stack || sample->has_stack_top))
        unwind_sample(ingest, &rules, sample, FLAT_DEPTH, &unwound);
    struct frame_list list;
    hosted.capacity = 1;
    splice_frames(&unwound, &rules.lookup, &hosted, &list);
    if (!list.runtime.count)
        return (struct callchain){own, 0};
    struct stacks *stacks = &ingest->profile.stacks;
    uint32_t running =
        stacks_runtime_frame(stacks, list.runtime.at->function, list.runtime.at->line, thread);
    return (struct callchain){intern_hosting_frame(ingest, thread, time, MODE_USER, ip),
                              stacks_push(stacks, STACK_FLAT, running)};
}

struct callchain trace_intern(struct ingest *ingest, const struct thread *thread,
                              const struct sample_record *sample, struct trace *user)
{
    uint64_t time = sample->head.time;
    bool is_flat =
        !sample->has_stack || ingest->profile.ignored.stacks || sample->mode == MODE_OTHER;
    if (is_flat && !thread->process->runtime)
        return (struct callchain){.frame =
                                      intern_frame(ingest, thread, time, sample->mode, sample->ip)};
    /* Only here, so that the id of a path holds through all three steps. */
    if (ingest->paths.count >= MAX_KNOWN_PATHS - MAX_SEGMENTS)
        table_clear(&ingest->paths);
    if (is_flat)
        return intern_flat(ingest, thread, sample);

    struct hosted hosted;
    struct rule_source rules = {{.unwinder = &ingest->unwinder, .thread = thread},
                                find_runtime(ingest, thread, sample, &hosted)};
    hosted.sample.wants_callers = true;
    struct unwound unwound;
    struct frame_list list;
    unwind_sample(ingest, &rules, sample, most_frames(ingest), &unwound);
    splice_frames(&unwound, &rules.lookup, rules.hosted, &list);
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
                                        [LABEL_NO_STACK] = "[no stack]",
                                        [LABEL_NO_FAULT] = "[no fault sampled]"};
    return (struct callchain){
        stacks_named_frame(&profile->stacks, "[unknown]", words[label], 0, CODE_UNKNOWN), 0};
}
