#include "engine/store/stacks.h"

#include <xxhash.h>

void stacks_init(struct stacks *stacks, struct modules *modules)
{
    *stacks = (struct stacks){.modules = modules,
                              .waiting = g_ptr_array_new(),
                              .placeholder = text_new("[reading symbols]"),
                              .cut_label = text_new("[cut]"),
                              .thinned_label = text_new("[thinned]")};
    table_init(&stacks->frames, FRAME_KEY_SIZE, sizeof(struct frame));
    table_init(&stacks->stacks, STACK_KEY_SIZE, sizeof(struct stack));
    /* Keys must differ, and no other stack lacks a frame. */
    table_add(&stacks->stacks, &(struct stack){.caller = STACK_FLAT});
    table_add(&stacks->stacks, &(struct stack){0});
}

void naming_release(struct naming *naming)
{
    text_unref(naming->dso);
    text_unref(naming->symbol);
}

void frame_set_naming(struct frame *frame, struct naming naming)
{
    naming_release(&frame->naming);
    frame->naming = naming;
    frame->naming.dso_id = naming.dso->id;
    frame->naming.symbol_id = naming.symbol->id;
}

static void judge_machinery(const struct module *module, struct frame *frame)
{
    bool has_name = frame->named && frame->naming.failure == NAME_FOUND;
    if (module->is_machinery)
        frame->is_machinery = module->is_machinery(has_name ? frame->naming.symbol->chars : NULL);
}

void stacks_name_frame(const struct stacks *stacks, struct frame *frame, struct naming naming)
{
    frame_set_naming(frame, naming);
    frame->named = true;
    judge_machinery(modules_at(stacks->modules, frame->module), frame);
}

void stacks_set_machinery(struct stacks *stacks, struct module *module,
                          bool (*is_machinery)(const char *symbol))
{
    module->is_machinery = is_machinery;
    for (uint32_t id = 1; id < stacks->frames.limit; id++)
        if (stacks_frame(stacks, id)->module == module->id)
            judge_machinery(module, stacks_frame(stacks, id));
}

struct frame_lines *frame_lines_new(size_t count)
{
    struct frame_lines *lines = g_malloc0(sizeof *lines + count * sizeof *lines->at);
    lines->count = count;
    return lines;
}

struct frame_lines *frame_lines_copy(const struct frame_lines *lines)
{
    for (size_t i = 0; lines && i < lines->count; i++) {
        text_ref(lines->at[i].inlined);
        text_ref(lines->at[i].srcline);
        text_ref(lines->at[i].srcfile);
        text_ref(lines->at[i].path);
    }
    return lines ? g_memdup2(lines, sizeof *lines + lines->count * sizeof *lines->at) : NULL;
}

void frame_lines_free(struct frame_lines *lines)
{
    for (size_t i = 0; lines && i < lines->count; i++)
        frame_line_release(&lines->at[i]);
    g_free(lines);
}

void frame_release(void *frame)
{
    naming_release(&((struct frame *)frame)->naming);
    frame_lines_free(((struct frame *)frame)->lines);
}

void stacks_destroy(struct stacks *stacks)
{
    table_sweep(&stacks->frames, NULL, frame_release);
    table_destroy(&stacks->frames);
    table_destroy(&stacks->stacks);
    g_ptr_array_unref(stacks->waiting);
    text_unref(stacks->placeholder);
    text_unref(stacks->cut_label);
    text_unref(stacks->thinned_label);
}

static void queue_for_loader(struct stacks *stacks, struct module *module, GArray **list,
                             uint32_t frame)
{
    if (!module->unnamed && !module->unlined)
        g_ptr_array_add(stacks->waiting, module);
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof frame);
    g_array_append_val(*list, frame);
}

void stacks_want_lines(struct stacks *stacks, uint32_t id)
{
    struct frame *frame = stacks_frame(stacks, id);
    struct module *module = modules_at(stacks->modules, frame->module);
    frame->lines_asked = true;
    stacks->has_asked_kernel_lines |= module->kind == CODE_KERNEL;
    if (module->kind == CODE_USER || (module->kind == CODE_KERNEL && !module->jit))
        queue_for_loader(stacks, module, &module->unlined, id);
}

void stacks_rename(struct stacks *stacks, struct module *module)
{
    stacks->renames++;
    for (uint32_t id = 1; id < stacks->frames.limit; id++) {
        struct frame *frame = stacks_frame(stacks, id);
        if (frame->module == module->id) {
            frame->lines_asked = false;
            queue_for_loader(stacks, module, &module->unnamed, id);
        }
    }
}

uint32_t stacks_add_frame(struct stacks *stacks, const struct frame_key *key,
                          const struct thread *thread, const struct mapping *mapping)
{
    uint32_t id = table_add(&stacks->frames, key);
    struct frame *frame = stacks_frame(stacks, id);
    struct module *module = modules_at(stacks->modules, frame->module);
    frame->kind = (uint8_t)module->kind;
    frame_set_naming(frame, (struct naming){.dso = text_ref(module->name),
                                            .symbol = text_ref(stacks->placeholder)});
    judge_machinery(module, frame);
    if (!module->jit)
        module->process_ref = thread_process_ref(thread, mapping);
    queue_for_loader(stacks, module, &module->unnamed, id);
    return id;
}

uint32_t stacks_named_frame(struct stacks *stacks, const char *dso, const char *symbol,
                            uint64_t address, enum code_kind kind)
{
    uint64_t function = XXH3_64bits_withSeed(symbol, strlen(symbol), XXH3_64bits(dso, strlen(dso)));
    struct frame_key key = {hash_pair(function, address), MODULE_NAMED};
    uint32_t id = table_intern(&stacks->frames, &key, FRAME_KEY_SIZE);
    struct frame *frame = stacks_frame(stacks, id);
    if (!frame->named)
        frame_set_naming(frame, (struct naming){.dso = text_new(dso),
                                                .symbol = text_new(symbol),
                                                .function = function,
                                                .address = address});
    frame->kind = (uint8_t)kind;
    frame->named = frame->lines_asked = true;
    return id;
}

uint32_t stacks_runtime_frame(struct stacks *stacks, const struct runtime_function *function,
                              int line, const struct thread *thread)
{
    struct frame_key key = {hash_pair(function->id, (uint64_t)line),
                            modules_add_source(stacks->modules, function)};
    uint32_t id = table_intern(&stacks->frames, &key, FRAME_KEY_SIZE);
    struct frame *frame = stacks_frame(stacks, id);
    if (frame->named)
        return id;
    struct module *module = modules_at(stacks->modules, frame->module);
    /* The loader finds out whose file it is now, since the process may end before it is read. */
    if (thread && !module->process_ref.pid) {
        module->process_ref = thread_process_ref(thread, NULL);
        queue_for_loader(stacks, module, &module->unlined, id);
    }
    frame_set_naming(frame, (struct naming){.dso = text_ref(module->name),
                                            .symbol = text_ref(function->name),
                                            .function = function->id,
                                            .address = (uint64_t)function->first_line});
    frame->kind = CODE_RUNTIME;
    frame->named = frame->lines_asked = true;
    frame->lines = frame_lines_new(1);
    frame->lines->at[0] = line > 0 ? frame_line_at(function->path, line)
                                   : (struct frame_line){.srcfile = text_ref(module->name),
                                                         .path = text_new(function->path)};
    frame->naming.symbol_id = hash_pair(function->name->id, frame->lines->at->path->id);
    return id;
}

uint32_t stacks_push(struct stacks *stacks, uint32_t caller, uint32_t frame)
{
    uint64_t key = frame | (uint64_t)caller << 32;
    bool is_new;
    uint32_t id = table_claim(&stacks->stacks, &key, STACK_KEY_SIZE, &is_new);
    if (!is_new)
        return id;
    const struct stack *above = stacks_at(stacks, caller);
    assert(caller < id && frame < stacks->frames.limit);
    bool is_near_cut = caller == STACK_CUT || above->caller == STACK_CUT;
    struct stack *stack = table_at(&stacks->stacks, id);
    *stack = (struct stack){
        .frame = frame,
        .caller = caller,
        .outer = (is_near_cut ? id : above->outer) & INT32_MAX,
        .has_runtime = above->has_runtime || stacks_frame(stacks, frame)->kind == CODE_RUNTIME,
    };
    stacks->has_runtime |= stack->has_runtime;
    return id;
}

void stacks_mark(const struct stacks *stacks, uint32_t *marked_stacks, uint32_t *marked_frames,
                 bool *marked_modules)
{
    marked_stacks[STACK_FLAT] = marked_stacks[STACK_CUT] = true;
    for (uint32_t id = stacks->stacks.limit - 1; id > STACK_CUT; id--) {
        const struct stack *stack = stacks_at(stacks, id);
        assert(stack->caller < id);
        if (marked_stacks[id])
            marked_stacks[stack->caller] = marked_frames[stack->frame] = true;
    }
    for (uint32_t id = 1; id < stacks->frames.limit; id++)
        if (marked_frames[id])
            marked_modules[stacks_frame(stacks, id)->module] = true;
    for (size_t i = 0; i < stacks->waiting->len; i++)
        marked_modules[((const struct module *)stacks->waiting->pdata[i])->id] = true;
}

/* A frame that is gone leaves a 0. */
static void renumber_list(GArray *list, const uint32_t *frame_ids)
{
    for (size_t i = 0; list && i < list->len; i++)
        g_array_index(list, uint32_t, i) = frame_ids[g_array_index(list, uint32_t, i)];
}

void stacks_compact(struct stacks *stacks, const uint32_t *stack_ids, const uint32_t *frame_ids)
{
    for (uint32_t id = 1; id < stacks->stacks.limit; id++) {
        struct stack *stack = table_at(&stacks->stacks, id);
        if (stack_ids[id])
            *stack = (struct stack){.frame = frame_ids[stack->frame],
                                    .caller = stack_ids[stack->caller],
                                    .outer = stack_ids[stack->outer] & INT32_MAX,
                                    .has_runtime = stack->has_runtime};
    }
    for (uint32_t id = 1; id < stacks->modules->table.limit; id++) {
        struct module *module = modules_at(stacks->modules, id);
        if (module) {
            renumber_list(module->unnamed, frame_ids);
            renumber_list(module->unlined, frame_ids);
        }
    }
    table_compact(&stacks->stacks, stack_ids, NULL);
    table_compact(&stacks->frames, frame_ids, frame_release);
    stacks->compactions++;
}
