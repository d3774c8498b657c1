/* What a query would like to have loaded. It is answered without, and the engine sees to it. */
#pragma once

#include "engine/store/profile.h"

/* Of one profile. It starts as zeroes. */
struct wants {
    GArray *lines;            /* the ids of frames whose source lines are needed; or NULL */
    bool *has_line_wanted;    /* by frame id */
    GPtrArray *identities;    /* to be read in /proc; borrowed; or NULL */
    struct code_ref function; /* to be disassembled, if its `function` is not 0 */
    uint32_t function_frame;  /* one of its frames, or 0 */
    uint32_t function_task;   /* the latest that was seen in it, or 0 */
};

/*
 * Asks for the source lines of a frame, once however often it is called. The profile must gain no
 * frames between calls.
 */
void wants_add_lines(struct wants *wants, const struct profile *profile, uint32_t frame);
/* Asks to have a process read in /proc. */
void wants_add_identity(struct wants *wants, struct identity *identity);
/* Frees the lists, and cancels nothing that was asked of the loader. */
void wants_destroy(struct wants *wants);
