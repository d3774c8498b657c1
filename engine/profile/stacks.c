#include "engine/profile/stacks.h"

#define FRAME_KEY_SIZE offsetof(struct frame, naming)

void stacks_init(struct stacks *stacks, struct modules *modules)
{
    *stacks = (struct stacks){.modules = modules,
                              .with_unnamed = g_ptr_array_new(),
                              .placeholder = text_new("[reading symbols]")};
    table_init(&stacks->frames, FRAME_KEY_SIZE, sizeof(struct frame));
    table_init(&stacks->stacks, STACK_KEY_SIZE, sizeof(struct stack));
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

static void release_frame(void *frame)
{
    naming_release(&((struct frame *)frame)->naming);
}

void stacks_destroy(struct stacks *stacks)
{
    table_sweep(&stacks->frames, NULL, release_frame);
    table_destroy(&stacks->frames);
    table_destroy(&stacks->stacks);
    g_ptr_array_unref(stacks->with_unnamed);
    text_unref(stacks->placeholder);
}

static uint32_t intern_frame(struct stacks *stacks, const struct stack *key,
                             const struct witness *witness)
{
    uint32_t id =
        table_intern(&stacks->frames, &(struct frame){.offset = key->offset, .module = key->module},
                     FRAME_KEY_SIZE);
    struct frame *frame = stacks_frame(stacks, id);
    if (frame->naming.dso)
        return id;
    struct module *module = modules_at(stacks->modules, key->module);
    frame->kind = (uint8_t)module->kind;
    frame_set_naming(frame, (struct naming){.dso = text_ref(module->name),
                                            .symbol = text_ref(stacks->placeholder)});
    module->witness = *witness;
    if (!module->unnamed) {
        module->unnamed = g_array_new(FALSE, FALSE, sizeof id);
        g_ptr_array_add(stacks->with_unnamed, module);
    }
    g_array_append_val(module->unnamed, id);
    return id;
}

uint32_t stacks_add(struct stacks *stacks, const struct stack *key, const struct witness *witness)
{
    uint32_t id = table_add(&stacks->stacks, key);
    ((struct stack *)table_at(&stacks->stacks, id))->frame = intern_frame(stacks, key, witness);
    return id;
}

void stacks_sweep(struct stacks *stacks, bool *keep, bool *used_modules)
{
    bool *keep_frames = g_new0(bool, stacks->frames.limit);
    for (uint32_t id = 1; id < stacks->stacks.limit; id++)
        for (uint32_t at = id; keep[id] && (at = stacks_at(stacks, at)->caller) && !keep[at];)
            keep[at] = true;
    for (uint32_t id = 1; id < stacks->stacks.limit; id++)
        if (keep[id])
            keep_frames[stacks_at(stacks, id)->frame] = true;
    for (uint32_t id = 1; id < stacks->frames.limit; id++) {
        const struct frame *frame = stacks_frame(stacks, id);
        /* The loader's answer will name the frame by its id. */
        keep_frames[id] |= frame->naming.dso && !frame->named;
        used_modules[frame->module] |= keep_frames[id];
    }
    table_sweep(&stacks->stacks, keep, NULL);
    table_sweep(&stacks->frames, keep_frames, release_frame);
    g_free(keep_frames);
}
