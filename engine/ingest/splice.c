#include "engine/ingest/splice.h"

#include <assert.h>

/*
 * A precise event's address is from a moment before the interrupt that took the stack. Meanwhile
 * the program may have called on, and then the sample's function is one of the first few frames.
 * Or it has returned, and then its nearest callers are gone, while the outer ones still hold.
 */
enum { SKID_FRAMES = 3 };

/* Member by member, since copying a structure that was just put together stalls the CPU. */
static struct segment *append(struct frame_list *list, enum mode mode, const uint64_t *addresses,
                              size_t count)
{
    assert(list->count < MAX_SEGMENTS && count > 0);
    struct segment *segment = &list->segments[list->count++];
    segment->addresses = addresses;
    segment->count = (uint32_t)count;
    segment->path = 0;
    segment->mode = mode;
    segment->has_return_addresses = false;
    return segment;
}

/* Which of the chain's first frames is the sample's own. SKID_FRAMES if none is. */
static size_t find_own_kernel_frame(const struct unwound *unwound)
{
    for (size_t i = 0; i < MIN(unwound->kernel_depth, SKID_FRAMES); i++)
        if (addresses_are_near(unwound->ip, unwound->kernel[i]))
            return i;
    return SKID_FRAMES;
}

static void append_kernel_callers(struct frame_list *list, const struct unwound *unwound)
{
    static const uint64_t unknown_caller = UNKNOWN_CALLER;
    if (!unwound->kernel_depth)
        return;
    size_t first = find_own_kernel_frame(unwound) + 1;
    if (first > SKID_FRAMES) {
        append(list, MODE_OTHER, &unknown_caller, 1);
        first = MIN(2, unwound->kernel_depth);
    }
    size_t count = unwound->kernel_depth - first;
    if (count)
        append(list, MODE_KERNEL, unwound->kernel + first, count)->has_return_addresses = true;
}

static void append_user_callers(struct frame_list *list, const struct unwound *unwound)
{
    const struct trace *user = &unwound->user;
    size_t first = unwound->mode == MODE_USER ? 1 : 0;
    /* A known path leaves out the innermost frame, so that needs a segment of its own. */
    if (first == 0 && unwound->user_path) {
        append(list, MODE_USER, user->addresses, 1);
        first = 1;
    }
    size_t count = user->count - first;
    if (count)
        append(list, MODE_USER, user->addresses + first, count)->path = unwound->user_path;
}

/* Makes the user part start at the sample's own address. */
static void fit_to_precise_ip(struct unwound *unwound, struct rule_lookup *lookup)
{
    struct trace *user = &unwound->user;
    size_t own = 0, most = MIN(user->count, SKID_FRAMES);
    while (own < most && !unwinder_is_same_function(lookup, unwound->ip, user->addresses[own]))
        own++;
    if (own < most) {
        user->addresses += own;
        user->stack_pointers += own;
        if (user->frame_pointers)
            user->frame_pointers += own;
        user->count -= own;
    } else if (user->count >= SKID_FRAMES) {
        user->addresses[1] = UNKNOWN_CALLER;
    } else {
        user->count = 1;
        user->whole = false;
    }
    user->checked = user->count;
    user->addresses[0] = unwound->ip;
    if (own)
        unwound->user_path = 0;
}

/*
 * The kernel's copy of a stack ends at a page that was never touched, as within the large frame of
 * Python's select(). Reading such a page maps it, so that later copies are whole.
 */
static void read_past_copy(const struct runtime_sample *sample)
{
    enum { PAGE = 4096, LARGEST_COPY = 64 << 10 };
    const struct unwind_input *stack = sample->stack;
    uint64_t sp = stack->registers[stack->machine->sp], page = sp + stack->stack_size;
    if (!stack->stack_size || page % PAGE)
        return;
    for (uint8_t byte; page - sp < LARGEST_COPY && memory_read(sample->memory, page, &byte, 1);)
        page += PAGE;
}

static void add_runtime_frames(struct frame_list *list, const struct unwound *unwound,
                               struct hosted *hosted)
{
    struct runtime_frames *frames = &list->runtime;
    *frames = (struct runtime_frames){.at = hosted->room, .capacity = hosted->capacity};
    hosted->sample.native = list->user = &unwound->user;
    hosted->sample.is_in_kernel = unwound->mode == MODE_KERNEL;
    hosted->runtime->type->list_frames(hosted->runtime->instance, &hosted->sample, frames);
    if (frames->count && !unwound->user.whole && hosted->sample.stack &&
        hosted->sample.wants_callers)
        read_past_copy(&hosted->sample);
    /* The places come from the process's own bytes, which may say anything. */
    uint32_t least = unwound->mode == MODE_USER;
    for (size_t i = 0; i < frames->count; i++)
        least = frames->at[i].callees =
            CLAMP(frames->at[i].callees, least, (uint32_t)unwound->user.count);
}

void splice_frames(struct unwound *unwound, struct rule_lookup *lookup, struct hosted *hosted,
                   struct frame_list *list)
{
    const struct trace *user = &unwound->user;
    assert(user->checked == user->count);
    list->count = list->runtime.count = 0;
    /* Self time never depends on unwinding. */
    append(list, unwound->mode, &unwound->ip, 1);
    if (unwound->mode == MODE_KERNEL)
        append_kernel_callers(list, unwound);
    if (!user->count) {
        /* A kernel thread has no user part. Others lack it when there was no room for it. */
        list->is_cut = unwound->mode == MODE_USER || !user->capacity;
        return;
    }
    if (unwound->mode == MODE_USER && user->addresses[0] != unwound->ip)
        fit_to_precise_ip(unwound, lookup);
    list->is_cut = !user->whole;
    if (hosted)
        add_runtime_frames(list, unwound, hosted);
    if (!list->runtime.count) {
        append_user_callers(list, unwound);
    } else if (list->runtime.is_cut) {
        /* Native frames beyond the last that is known would pass for its callers. */
        unwound->user.count = MAX(1, list->runtime.at[list->runtime.count - 1].callees);
        unwound->user.checked = unwound->user.count;
        list->is_cut = true;
    }
}
