#include "engine/runtimes/v8/stack.h"

#include <string.h>

#include "engine/store/maps.h"
#include "engine/store/modules.h"

enum { LINK_REGISTER = 30, WALK_HEAD_WORDS = 1 + V8_TOP_WORDS };

bool v8_stack_init(struct v8_stack *stack, const struct runtime_sample *sample,
                   const struct v8_build *build, uint64_t bias)
{
    /* The bias may be that of a second mapping, which has only the builtins. */
    uint64_t middle = (build->builtins_start + build->builtins_end) / 2;
    const struct mapping *own = maps_find(sample->maps, bias + middle);
    const struct unwind_input *input = sample->stack;
    *stack = (struct v8_stack){
        .sample = sample, .build = build, .module = own ? own->module : MODULE_UNKNOWN};
    if (input) {
        stack->sp = input->registers[input->machine->sp];
        if (input->machine->has_link_register && input->known >> LINK_REGISTER & 1)
            stack->top[0] = input->registers[LINK_REGISTER];
        for (size_t i = 0; i < V8_TOP_WORDS; i++)
            unwind_input_read(input, stack->sp + i * sizeof(uint64_t), &stack->top[1 + i]);
    }
    if (sample->walk_count >= WALK_HEAD_WORDS) {
        stack->sp = sample->walk[0];
        memcpy(stack->top + 1, sample->walk + 1, V8_TOP_WORDS * sizeof *stack->top);
        stack->walked = (const struct v8_slots *)(sample->walk + WALK_HEAD_WORDS);
        stack->walked_count =
            (sample->walk_count - WALK_HEAD_WORDS) * sizeof *sample->walk / sizeof *stack->walked;
    }
    return input || stack->walked || sample->wants_callers;
}

enum v8_origin v8_stack_origin(const struct v8_stack *stack, uint64_t pc)
{
    const struct v8_build *build = stack->build;
    const struct mapping *mapping = maps_find(stack->sample->maps, pc);
    if (!mapping)
        return V8_NATIVE;
    if (mapping->module == MODULE_ANONYMOUS)
        return V8_ANONYMOUS;
    uint64_t offset = pc - mapping->start + mapping->offset - build->builtins_offset;
    return mapping->module == stack->module && offset < build->builtins_end - build->builtins_start
               ? V8_EMBEDDED
               : V8_NATIVE;
}

/* A sample without callers has no native frames to place these among. */
static bool next_from_walk(struct v8_stack *stack, struct v8_frame *frame)
{
    while (stack->next_walked < stack->walked_count) {
        *frame = (struct v8_frame){
            .slots = stack->walked[stack->next_walked++], .has_slots = true, .callees = 1};
        frame->is_innermost =
            stack->next_walked == 1 && frame->slots.pc == stack->sample->native->addresses[0];
        frame->slots.pc -= !frame->is_innermost;
        if (v8_stack_origin(stack, frame->slots.pc) != V8_NATIVE)
            return true;
    }
    return false;
}

/* Beyond the copy a frame's pointer is not known, but the kernel has followed the same chain. */
static void fill_from_walk(struct v8_stack *stack, struct v8_frame *frame)
{
    uint64_t pc = frame->slots.pc, fp = frame->slots.fp;
    for (size_t i = stack->next_walked; i < stack->walked_count; i++) {
        const struct v8_slots *walked = &stack->walked[i];
        if (fp && walked->fp > fp)
            return;
        if (fp ? walked->fp == fp : walked->pc == pc + !frame->is_innermost) {
            frame->slots = *walked;
            frame->slots.pc = pc;
            frame->has_slots = true;
            stack->next_walked = i + 1;
            return;
        }
    }
}

static void fill_from_copy(const struct v8_stack *stack, struct v8_frame *frame)
{
    const struct unwind_input *input = stack->sample->stack;
    struct v8_slots *slots = &frame->slots;
    uint64_t words[sizeof(struct v8_header) / sizeof(uint64_t)] = {0};
    struct v8_header header;
    if (!input || !slots->fp)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        uint64_t address = slots->fp - sizeof words + i * sizeof *words;
        if (!unwind_input_read(input, address, &words[i]) && address >= stack->sp)
            return;
    }
    memcpy(&header, words, sizeof header);
    slots->marker = (uint32_t)header.marker;
    slots->bytecode = header.bytecode;
    slots->bytecode_offset = (uint32_t)(header.bytecode_offset >> 32);
    frame->closure = header.function;
    frame->has_slots = true;
}

static uint64_t frame_pointer_of(const struct trace *native, size_t index)
{
    bool is_known =
        index < native->count && native->frame_pointers && native->stack_pointers[index];
    return is_known ? native->frame_pointers[index] : 0;
}

bool v8_stack_next(struct v8_stack *stack, struct v8_frame *frame)
{
    const struct trace *native = stack->sample->native;
    if (!stack->sample->wants_callers && stack->walked)
        return next_from_walk(stack, frame);
    while (stack->next_native < native->count) {
        size_t index = stack->next_native++;
        uint64_t pc = native->addresses[index], fp = frame_pointer_of(native, index);
        if (v8_stack_origin(stack, pc) == V8_NATIVE)
            continue;
        *frame = (struct v8_frame){
            .slots = {.pc = pc, .fp = fp}, .is_innermost = index == 0, .callees = index + 1};
        /* Where the unwinder has seen that there is no frame, the slots are the next one's. */
        if (fp && fp == frame_pointer_of(native, index + 1))
            continue;
        fill_from_copy(stack, frame);
        fill_from_walk(stack, frame);
        return true;
    }
    return false;
}
