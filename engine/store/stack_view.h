/* Which frames of a stack are shown, where it has both native frames and a runtime's. */
#pragma once

#include "engine/store/cells.h"
#include "engine/store/stacks.h"

enum stack_view {
    STACK_VIEW_WHOLE,  /* all frames */
    STACK_VIEW_USUAL,  /* without machinery that has a runtime's frame further out */
    STACK_VIEW_NATIVE, /* without the runtime's frames */
};

/* Without a runtime's frames the views are all the same, and the whole one costs least. */
static inline enum stack_view stack_view_choose(const struct stacks *stacks, bool is_native)
{
    if (!stacks->has_runtime)
        return STACK_VIEW_WHOLE;
    return is_native ? STACK_VIEW_NATIVE : STACK_VIEW_USUAL;
}

/* Whether a sample with these callers was taken without a stack. */
static inline bool stacks_is_flat(const struct stacks *stacks, uint32_t callers)
{
    return !callers || (stacks->has_runtime && stacks_at(stacks, callers)->caller == STACK_FLAT);
}

/* Whether the view leaves out the callchain's innermost frame. */
static inline bool stack_view_hides(const struct stacks *stacks, enum stack_view view,
                                    struct callchain callchain)
{
    if (view == STACK_VIEW_WHOLE)
        return false;
    const struct frame *frame = stacks_frame(stacks, callchain.frame);
    return view == STACK_VIEW_NATIVE
               ? frame->kind == CODE_RUNTIME
               : frame->is_machinery && stacks_at(stacks, callchain.callers)->has_runtime;
}

/* Moves the callchain out to the next caller that is shown. False, and no move, if none is. */
static inline bool stack_view_step_out(const struct stacks *stacks, enum stack_view view,
                                       struct callchain *callchain)
{
    for (struct callchain next = *callchain; next.callers > STACK_CUT;) {
        const struct stack *caller = stacks_at(stacks, next.callers);
        next = (struct callchain){caller->frame, caller->caller};
        if (!stack_view_hides(stacks, view, next)) {
            *callchain = next;
            return true;
        }
    }
    return false;
}

/* A sample's callchain from the first frame that is shown. Without a stack, it has no callers. */
static inline struct callchain stack_view_enter(const struct stacks *stacks, enum stack_view view,
                                                struct callchain callchain)
{
    if (view == STACK_VIEW_WHOLE)
        return callchain;
    bool is_flat = stacks_is_flat(stacks, callchain.callers);
    if (stack_view_hides(stacks, view, callchain))
        stack_view_step_out(stacks, view, &callchain);
    if (is_flat)
        callchain.callers = 0;
    return callchain;
}

/* The part of the stack `id` from its innermost function of a runtime outwards, or 0. */
static inline uint32_t stacks_runtime_part(const struct stacks *stacks, uint32_t id)
{
    for (; stacks_at(stacks, id)->has_runtime; id = stacks_at(stacks, id)->caller) {
        const struct frame *frame = stacks_frame(stacks, stacks_at(stacks, id)->frame);
        if (frame->kind == CODE_RUNTIME && frame->naming.symbol_id != stacks->thinned_label->id)
            return id;
    }
    return 0;
}
