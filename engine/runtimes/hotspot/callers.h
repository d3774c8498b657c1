/*
 * Finds the caller of a frame of generated code. The code says where the return address should be.
 * That is checked against the stack, and where it does not hold other places are tried.
 */
#pragma once

#include "engine/runtimes/hotspot/pcs.h"

/* What a frame of generated code is running. With neither, it only works for its caller. */
struct activation {
    struct pc_info *compiled;
    bool is_interpreted;
    struct java_frame interpreted;
    bool is_doubtful; /* the code or the stack is not as it should be, so no name can be given */
};

/*
 * Sets the rule of a frame in the code cache, to a dead end if the caller cannot be found. The
 * sample must have a stack.
 */
struct activation callers_unwind(struct pcs *pcs, const struct frame_state *frame,
                                 struct rule *rule);
/* For a native frame whose rule needs a frame pointer that is not known. It may find one. */
void callers_recover_pointer(struct pcs *pcs, const struct frame_state *frame, struct rule *rule);
